FROM python:3.14.8-slim-trixie AS build

# "true" adds sentence-transformers, on CPU-only torch, and unstructured with OCR.
ARG HEAVY=false
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1

# pycld2 has no wheel for this Python.
RUN apt-get update && apt-get install -y --no-install-recommends g++
RUN python -m venv /opt/daypack
# First and on its own, or pip would take the CUDA build and several GB with it.
RUN if [ "$HEAVY" = true ]; then /opt/daypack/bin/pip install --index-url "$TORCH_INDEX" torch==2.16.0; fi

WORKDIR /src
COPY pyproject.toml README.md LICENSE ./
COPY daypack daypack
RUN if [ "$HEAVY" = true ]; then extras=qdrant,llm,transformers,unstructured; else extras=qdrant,llm; fi \
    && /opt/daypack/bin/pip install ".[$extras]"

FROM python:3.14.8-slim-trixie

ARG HEAVY=false
RUN apt-get update \
    && apt-get install -y --no-install-recommends git openssh-client $([ "$HEAVY" = true ] && echo tesseract-ocr) \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home daypack \
    && install -d -o daypack -g daypack -m 700 /data
COPY --from=build /opt/daypack /opt/daypack

# Uploads, keys, downloaded models and the vector cache all live in the one volume.
ENV PATH=/opt/daypack/bin:$PATH DAYPACK_HOME=/data HF_HOME=/data/huggingface PYTHONUNBUFFERED=1
USER 10001
WORKDIR /home/daypack
VOLUME /data
EXPOSE 8765

HEALTHCHECK --interval=10s --timeout=8s --start-period=60s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8765, timeout=6); c.request('GET', '/ready'); raise SystemExit(c.getresponse().status != 200)"]

# With no key, it refuses to start.
ENTRYPOINT ["daypack"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8765"]
