import { Gauge, type Registry } from "prom-client";

/** A sample's labels and value. An absent label is `null`, and so is an unknown value. */
export type GaugeSample = [labels: Record<string, string | null | undefined>, value: number | null | undefined];

/** Adds a gauge to the registry of the current scrape. */
export type AddGauge = (name: string, help: string, samples: GaugeSample[] | number | null) => void;

export function createGaugeAdder(registry: Registry): AddGauge {
  return (name, help, input) => {
    const samples: GaugeSample[] = Array.isArray(input) ? input : [[{}, input]];
    // Omit unknown values: Prometheus would treat any placeholder as a measurement.
    const knownSamples = samples.filter((sample): sample is [GaugeSample[0], number] => sample[1] != null);
    const [first] = knownSamples;
    if (!first) return;
    const gauge = new Gauge({
      name: `loadline_${name}`,
      help,
      labelNames: Object.keys(first[0]),
      registers: [registry],
    });
    for (const [labels, value] of knownSamples) {
      gauge.set(Object.fromEntries(Object.entries(labels).map(([label, text]) => [label, text ?? ""])), value);
    }
  };
}
