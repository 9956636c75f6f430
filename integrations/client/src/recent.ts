import { LRUCache } from "lru-cache";

const REMEMBERED = 1 << 14;

/** Returns a map of bounded size that forgets the keys not used for longest. */
export function recent<V extends object | string | number | boolean = true>(): LRUCache<string, V> {
  return new LRUCache({ max: REMEMBERED });
}
