# Set DAYPACK_API_KEY and DAYPACK_STORE_KEY first: see docs/deployment.md.
name: daypack

services:
  daypack:
    build:
      context: .
      args:
        HEAVY: ${DAYPACK_HEAVY:-false}
    environment:
      DAYPACK_API_KEY: ${DAYPACK_API_KEY:?set it to the key that callers will send}
      DAYPACK_STORE: http://qdrant:6333
      DAYPACK_STORE_KEY: ${DAYPACK_STORE_KEY:?set it to a key for Qdrant}
      DAYPACK_ALLOWED_HOSTS: ${DAYPACK_ALLOWED_HOSTS:-}
      DAYPACK_EMBEDDER: ${DAYPACK_EMBEDDER:-}
      DAYPACK_RERANKER: ${DAYPACK_RERANKER:-}
      DAYPACK_TOKENIZER: ${DAYPACK_TOKENIZER:-}
      # With no value here, each is passed on only where the shell or .env sets it.
      HF_TOKEN:
      HF_ENDPOINT:
      ANTHROPIC_API_KEY:
      ANTHROPIC_BASE_URL:
      OPENAI_API_KEY:
      OPENAI_BASE_URL:
      GEMINI_API_KEY:
      GEMINI_BASE_URL:
      COHERE_API_KEY:
      COHERE_BASE_URL:
      JINA_API_KEY:
      JINA_BASE_URL:
      OLLAMA_API_KEY:
      OLLAMA_BASE_URL:
      VLLM_API_KEY:
      VLLM_BASE_URL:
      LLAMACPP_API_KEY:
      LLAMACPP_BASE_URL:
    ports:
      - ${DAYPACK_LISTEN:-127.0.0.1:8765}:8765
    volumes:
      - daypack:/data
    networks: [default, store]
    depends_on:
      qdrant:
        condition: service_healthy
    # It reaps the parsing workers.
    init: true
    stop_grace_period: 40s
    restart: unless-stopped
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  qdrant:
    image: qdrant/qdrant:v1.19.0-unprivileged
    environment:
      QDRANT__SERVICE__API_KEY: ${DAYPACK_STORE_KEY:?set it to a key for Qdrant}
      QDRANT__TELEMETRY_DISABLED: "true"
    volumes:
      - qdrant:/qdrant/storage
      - qdrant-snapshots:/qdrant/snapshots
    networks: [store]
    healthcheck:
      # The image has bash, but no curl.
      test:
        - CMD
        - bash
        - -c
        - exec 3<>/dev/tcp/127.0.0.1/6333 && printf 'GET /readyz HTTP/1.0\r\n\r\n' >&3 && head -n 1 <&3 | grep -q ' 200'
      interval: 5s
      timeout: 5s
      start_period: 120s
    restart: unless-stopped
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

networks:
  # No way in or out: only Daypack reaches Qdrant.
  store:
    internal: true

volumes:
  daypack:
  qdrant:
  qdrant-snapshots:
