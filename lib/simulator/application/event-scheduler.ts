interface ScheduledEvent {
  timestamp: number;
  order: number;
  run(): void;
}

const isEarlier = (a: ScheduledEvent, b: ScheduledEvent) =>
  a.timestamp < b.timestamp || (a.timestamp === b.timestamp && a.order < b.order);

/** The virtual clock: actions run in order of time, and of scheduling on a tie. */
export class EventScheduler {
  now = Number.NEGATIVE_INFINITY;
  private readonly heap: ScheduledEvent[] = [];
  private scheduledCount = 0;

  schedule(timestamp: number, run: () => void): void {
    const event = { timestamp: Math.max(timestamp, this.now), order: this.scheduledCount++, run };
    let index = this.heap.length;
    for (
      let parent = this.heap[(index - 1) >> 1];
      parent && isEarlier(event, parent);
      parent = this.heap[(index - 1) >> 1]
    ) {
      this.heap[index] = parent;
      index = (index - 1) >> 1;
    }
    this.heap[index] = event;
  }

  /** Runs everything due before `time`. */
  runUntil(time: number): void {
    for (let first = this.heap[0]; first && first.timestamp < time; first = this.heap[0]) {
      this.removeFirst();
      this.now = first.timestamp;
      first.run();
    }
  }

  /** Time of the next event, or `null` if none is scheduled. */
  get nextDue(): number | null {
    return this.heap[0]?.timestamp ?? null;
  }

  private removeFirst(): void {
    const last = this.heap.pop();
    if (!last || this.heap.length === 0) return;
    let index = 0;
    for (;;) {
      const left = this.heap[2 * index + 1];
      const right = this.heap[2 * index + 2];
      const child = left && right && isEarlier(right, left) ? right : left;
      if (!child || !isEarlier(child, last)) break;
      this.heap[index] = child;
      index = 2 * index + (child === left ? 1 : 2);
    }
    this.heap[index] = last;
  }
}
