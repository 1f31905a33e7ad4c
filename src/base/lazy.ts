/** A value that is made at first use, and again after a failure. */
export class Lazy<Value> {
  #made: Promise<Value> | undefined;

  constructor(private readonly make: () => Promise<Value>) {}

  get(): Promise<Value> {
    return (this.#made ??= this.make().catch((caught: unknown) => {
      this.#made = undefined;
      throw caught;
    }));
  }

  /** For tidying up: waits for an attempt under way, but starts none and never rejects. */
  async ifMade(): Promise<Value | undefined> {
    return this.#made?.catch(() => undefined);
  }
}
