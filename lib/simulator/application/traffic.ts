import { DAY, HOUR, MINUTE, type TimeRange } from "#lib/util/index.ts";
import { SeededRandom } from "../random.ts";
import type { AppLabels, RequestArrival } from "./types.ts";

/** Random arrivals over a time range. Token counts are means. */
export interface TrafficSpec extends TimeRange {
  /** Tasks a minute, where `shape` is 1. */
  per_minute: number;
  /** From 0 to 1 at each time. */
  shape?(time: number): number;
  input_tokens: number;
  output_tokens: number;
  /** The standard deviation of the logarithm of both. Default 0.5. */
  spread?: number;
  max_tokens: number | null;
  /** The share of the prompt that is cached. */
  cached?: number;
  /** Default 15. */
  ms_per_token?: number;
  labels?: AppLabels;
  /** Zipf-distributed, in descending order of traffic. */
  tenants?: readonly string[];
  /** Up to this many requests a task, one after another. Default 1. */
  steps?: number;
  /** The share of finished tasks reported as accepted; without it, none are reported. */
  acceptance?: number;
}

const CACHE_MISS_RATE = 0.08;
const TENANT_SKEW = 1.2;

/** Busiest at `peakHour` UTC, a quarter of that at night, and quieter at the weekend. */
export const createDiurnalShape = (peakHour: number) => (time: number) => {
  const sinceNight = time - (peakHour - 12) * HOUR;
  const daylight = (1 - Math.cos((2 * Math.PI * sinceNight) / DAY)) / 2;
  const weekend = new Date(sinceNight).getUTCDay() % 6 === 0;
  return 0.25 + 0.75 * daylight ** 1.5 * (weekend ? 0.65 : 1);
};

function createLabelPicker({ labels, tenants }: TrafficSpec, random: SeededRandom): () => AppLabels | undefined {
  if (!tenants) return () => labels;
  let total = 0;
  const choices = tenants.map((tenant, rank) => {
    total += (rank + 1) ** -TENANT_SKEW;
    return { upTo: total, labels: { ...labels, tenant } };
  });
  return () => {
    const drawn = random.nextFloat(0, total);
    return choices.find(({ upTo }) => drawn < upTo)?.labels;
  };
}

function drawRequest(
  traffic: TrafficSpec,
  ts: number,
  labels: AppLabels | undefined,
  random: SeededRandom,
): RequestArrival {
  const { spread = 0.5, max_tokens, cached, ms_per_token = 15 } = traffic;
  const input_tokens = Math.ceil(random.nextLogNormal(traffic.input_tokens, spread));
  const uncappedOutputTokens = Math.ceil(random.nextLogNormal(traffic.output_tokens, spread));
  const output_tokens = Math.min(uncappedOutputTokens, max_tokens ?? uncappedOutputTokens);
  const ttft_ms = Math.round(random.nextLogNormal(350 + input_tokens / 50, 0.35));
  const latency_ms = ttft_ms + Math.round(output_tokens * random.nextLogNormal(ms_per_token, 0.15));
  const arrival: RequestArrival = { ts, labels, input_tokens, output_tokens, max_tokens, ttft_ms, latency_ms };
  if (cached) {
    arrival[random.nextBoolean(CACHE_MISS_RATE) ? "cache_write_tokens" : "cache_read_tokens"] = Math.floor(
      input_tokens * cached,
    );
  }
  return arrival;
}

/** A Poisson process, the same for the same seed. */
export function createPoissonArrivals(traffic: TrafficSpec, seed: number): () => Iterable<RequestArrival> {
  return function* () {
    const random = new SeededRandom(seed);
    const pickLabels = createLabelPicker(traffic, random);
    const drawInterval = () => random.nextExponential(MINUTE / traffic.per_minute);
    for (let time = traffic.from + drawInterval(); time < traffic.to; time += drawInterval()) {
      if (traffic.shape && !random.nextBoolean(traffic.shape(time))) continue;
      const labels = pickLabels();
      const first = drawRequest(traffic, Math.floor(time), labels, random);
      let last = first;
      for (let remainingSteps = random.nextInteger(1, traffic.steps ?? 1) - 1; remainingSteps > 0; remainingSteps--) {
        last.next = drawRequest(traffic, first.ts, labels, random);
        last = last.next;
      }
      if (traffic.acceptance !== undefined) last.accepted = random.nextBoolean(traffic.acceptance);
      yield first;
    }
  };
}

/** Merges `sources` in time order, so that they share a queue. */
export function mergeArrivals(sources: (() => Iterable<RequestArrival>)[]): () => Iterable<RequestArrival> {
  return function* () {
    const heads = sources.map((source) => {
      const rest = source()[Symbol.iterator]();
      return { rest, first: rest.next().value as RequestArrival | undefined };
    });
    const getNextTime = ({ first }: (typeof heads)[number]) => first?.ts ?? Number.POSITIVE_INFINITY;
    for (;;) {
      const head = heads.reduce((earliest, other) => (getNextTime(other) < getNextTime(earliest) ? other : earliest));
      if (!head.first) return;
      yield head.first;
      head.first = head.rest.next().value;
    }
  };
}
