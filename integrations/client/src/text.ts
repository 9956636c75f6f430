import { StringDecoder } from "node:string_decoder";

/** Cuts a text to at most `limit` bytes of UTF-8, between characters. */
export function clip(text: string, limit: number): string {
  return Buffer.byteLength(text) <= limit ? text : new StringDecoder().write(Buffer.from(text).subarray(0, limit));
}

/** Joins ids into one map key that no other ids give. */
export function keyOf(...ids: (string | undefined)[]): string {
  return JSON.stringify(ids);
}
