import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";

const MAX_ATTEMPTS = 4;
const RETRYABLE = new Set([429, 502, 503, 504]);

export class ApiError extends Error {}

export class BoxwrenClient {
  #key: string;
  #baseUrl: string;

  constructor(key: string, baseUrl = "https://api.boxwren.example/v2") {
    this.#key = key;
    this.#baseUrl = baseUrl;
  }

  /** Every attempt carries the same idempotency key, so a retry cannot book twice. */
  async post<T>(path: string, body: unknown): Promise<T> {
    const headers = {
      Authorization: `Bearer ${this.#key}`,
      "Content-Type": "application/json",
      "Idempotency-Key": randomUUID(),
    };
    for (let attempt = 1; ; attempt++) {
      const response = await fetch(this.#baseUrl + path, { method: "POST", headers, body: JSON.stringify(body) });
      if (!RETRYABLE.has(response.status) || attempt === MAX_ATTEMPTS) {
        return parse<T>(response);
      }
      const seconds = Number(response.headers.get("Retry-After")) || 2 ** attempt / 4;
      await sleep(seconds * 1000);
    }
  }

  /** Yields every parcel, following cursors until the last page. */
  async *parcels<T>(): AsyncGenerator<T> {
    let cursor: string | null = "";
    while (cursor !== null) {
      const url: string = `${this.#baseUrl}/parcels?cursor=${encodeURIComponent(cursor)}`;
      const response = await fetch(url, { headers: { Authorization: `Bearer ${this.#key}` } });
      const page = await parse<{ data: T[]; next_cursor: string | null }>(response);
      yield* page.data;
      cursor = page.next_cursor;
    }
  }
}

async function parse<T>(response: Response): Promise<T> {
  if (!response.ok) {
    throw new ApiError(`${response.status}: ${await response.text()}`);
  }
  return (await response.json()) as T;
}
