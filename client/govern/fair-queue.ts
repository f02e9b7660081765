import { addCost, createZeroCost, type QuotaCost } from "./cost.ts";

/** The labels, priority and weight that determine a call's queue order. */
export interface SchedulingClass {
  tenant: string | null;
  workload: string | null;
  priority: number;
  weight: number;
}

export interface QueueEntry {
  schedulingClass: SchedulingClass;
  cost: QuotaCost;
}

/** The waiting calls of one tenant, workload and priority, oldest first. */
export interface QueueFlow<Item> {
  schedulingClass: SchedulingClass;
  items: Item[];
  total: QuotaCost;
  account: TenantAccount;
  servedAt: number;
}

/** A tenant's waiting calls, and the pool time that it has had, divided by its weight. */
interface TenantAccount {
  served: number;
  depth: number;
}

export const buildFlowKey = ({ tenant, workload, priority }: SchedulingClass) =>
  JSON.stringify([tenant, workload, priority]);

/** Strict priority; within a priority, start-time fair queuing between tenants and round-robin between workloads. */
export class FairQueue<Item extends QueueEntry> {
  depth = 0;
  readonly flows = new Map<string, QueueFlow<Item>>();
  private readonly accounts = new Map<string | null, TenantAccount>();
  /** The minimum `served` of a tenant that becomes active, so that idle time earns no credit. */
  private virtualTime = 0;
  private dispatchCount = 0;

  /** A retry goes `first` in its flow, having waited once already. */
  add(item: Item, first: boolean): void {
    const { schedulingClass } = item;
    const key = buildFlowKey(schedulingClass);
    const account = this.accounts.get(schedulingClass.tenant) ?? { served: 0, depth: 0 };
    if (account.depth++ === 0) account.served = Math.max(account.served, this.virtualTime);
    this.accounts.set(schedulingClass.tenant, account);
    const flow = this.flows.get(key) ?? { schedulingClass, items: [], total: createZeroCost(), account, servedAt: 0 };
    this.flows.set(key, flow);
    if (first) flow.items.unshift(item);
    else flow.items.push(item);
    addCost(flow.total, item.cost);
    this.depth++;
  }

  remove(item: Item): void {
    const key = buildFlowKey(item.schedulingClass);
    const flow = this.flows.get(key);
    const index = flow?.items.indexOf(item) ?? -1;
    if (!flow || index < 0) return;
    flow.items.splice(index, 1);
    addCost(flow.total, item.cost, -1);
    if (flow.items.length === 0) this.flows.delete(key);
    flow.account.depth--;
    if (--this.depth === 0) this.accounts.clear();
  }

  /** Returns the next call to start among those for which `isEligible` is true. */
  selectNext(isEligible: (item: Item) => boolean): Item | undefined {
    let best: QueueFlow<Item> | undefined;
    for (const flow of this.flows.values()) {
      const order =
        best &&
        (best.schedulingClass.priority - flow.schedulingClass.priority ||
          flow.account.served - best.account.served ||
          flow.servedAt - best.servedAt);
      if ((order ?? -1) < 0 && flow.items[0] && isEligible(flow.items[0])) best = flow;
    }
    return best?.items[0];
  }

  /** Removes a call that starts, and charges its tenant the pool time that it takes. */
  dispatchItem(item: Item, poolTimeMs: number): void {
    const flow = this.flows.get(buildFlowKey(item.schedulingClass));
    if (!flow) return;
    flow.servedAt = ++this.dispatchCount;
    this.virtualTime = Math.max(this.virtualTime, flow.account.served);
    flow.account.served += poolTimeMs / item.schedulingClass.weight;
    this.remove(item);
    if (this.accounts.size < 2 * this.flows.size + 1000) return;
    for (const [tenant, account] of this.accounts) if (account.depth === 0) this.accounts.delete(tenant);
  }

  /** Returns the call that a full queue drops: lowest priority, from the tenant with the most queued calls. */
  selectEviction(drop: "newest" | "oldest"): Item | undefined {
    let worst: QueueFlow<Item> | undefined;
    for (const flow of this.flows.values()) {
      const order =
        worst &&
        (flow.schedulingClass.priority - worst.schedulingClass.priority ||
          worst.account.depth / worst.schedulingClass.weight - flow.account.depth / flow.schedulingClass.weight ||
          worst.items.length - flow.items.length ||
          (drop === "newest" ? -1 : 1));
      if ((order ?? -1) < 0) worst = flow;
    }
    return worst?.items.at(drop === "newest" ? -1 : 0);
  }

  /** What would start before a new call: all of higher priority, its own flow, and as much of each other tenant's. */
  estimateCostAhead(
    { schedulingClass, cost }: QueueEntry,
    getServiceMs: (cost: QuotaCost) => number,
  ): { all: QuotaCost; own: QuotaCost } {
    const own = this.flows.get(buildFlowKey(schedulingClass))?.total ?? createZeroCost();
    const all = addCost(createZeroCost(), own);
    const weightedServiceMs = (getServiceMs(own) + getServiceMs(cost)) / schedulingClass.weight;
    for (const { schedulingClass: other, total } of this.flows.values()) {
      if (total === own || other.priority < schedulingClass.priority) continue;
      const fraction =
        other.priority > schedulingClass.priority ? 1 : (weightedServiceMs * other.weight) / getServiceMs(total);
      addCost(all, total, Math.min(1, fraction || 0));
    }
    return { all, own };
  }
}
