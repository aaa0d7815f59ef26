import { createHmac, timingSafeEqual } from "node:crypto";

/** An older request may be a recording that someone is playing back. */
const TOLERANCE_SECONDS = 300;

export interface ParcelEvent {
  id: string;
  type: "parcel.stored" | "parcel.collected" | "parcel.expired" | "parcel.returned";
  parcelId: string;
  sequence: number;
}

export class SignatureError extends Error {}

/** Splits `t=1700000000,v1=ab12,v1=cd34`. There are two signatures while a secret is being replaced. */
function parseHeader(header: string): { timestamp: number; signatures: Buffer[] } {
  const fields = header.split(",").map((field) => field.trim().split("="));
  return {
    timestamp: Number(fields.find(([name]) => name === "t")?.[1]),
    signatures: fields.filter(([name]) => name === "v1").map(([, value]) => Buffer.from(value ?? "", "hex")),
  };
}

/** Checks that a request came from Boxwren. Pass the body as received, before any JSON parsing. */
export function verifyWebhook(body: string, header: string, secret: string, now = Date.now()): ParcelEvent {
  const { timestamp, signatures } = parseHeader(header);
  if (!(Math.abs(now / 1000 - timestamp) <= TOLERANCE_SECONDS)) {
    throw new SignatureError("the timestamp is missing or too old");
  }
  const expected = createHmac("sha256", secret).update(`${timestamp}.${body}`).digest();
  if (!signatures.some((given) => given.length === expected.length && timingSafeEqual(given, expected))) {
    throw new SignatureError("no signature matches");
  }
  return JSON.parse(body) as ParcelEvent;
}

/** Keeps the newest event of each parcel, whatever order they came in. */
export function latestByParcel(events: Iterable<ParcelEvent>): Map<string, ParcelEvent> {
  const latest = new Map<string, ParcelEvent>();
  for (const event of events) {
    if (event.sequence > (latest.get(event.parcelId)?.sequence ?? -1)) {
      latest.set(event.parcelId, event);
    }
  }
  return latest;
}
