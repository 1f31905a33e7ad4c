/**
 * The streams that are open, in slots that are used again. A Set won't do: as members come and go V8 replaces its
 * table, and each dead table keeps its members and the next table alive until a full collection.
 */
export class OpenStreams<Stream> {
  private readonly slots: (Stream | undefined)[] = [];
  private readonly freeSlots: number[] = [];

  get size(): number {
    return this.slots.length - this.freeSlots.length;
  }

  /** `open` gets a function to call, once, when the stream has closed. */
  add(open: (remove: () => void) => Stream): Stream {
    const slot = this.freeSlots.pop() ?? this.slots.length;
    return (this.slots[slot] = open(() => {
      this.slots[slot] = undefined;
      this.freeSlots.push(slot);
    }));
  }

  all(): Stream[] {
    return this.slots.filter((stream) => stream !== undefined);
  }
}
