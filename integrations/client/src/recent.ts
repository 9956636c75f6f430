/** How many keys a set is sure to remember. */
const GENERATION = 1 << 14;

/** A set of bounded size that forgets the keys not used for longest. Asking counts as a use. */
export class Recent {
  #young = new Set<string>();
  #old = new Set<string>();

  has(key: string): boolean {
    if (this.#old.delete(key)) this.add(key);
    return this.#young.has(key);
  }

  add(key: string): void {
    if (this.#young.size === GENERATION) [this.#young, this.#old] = [new Set(), this.#young];
    this.#young.add(key);
  }

  delete(key: string): void {
    this.#young.delete(key);
    this.#old.delete(key);
  }
}
