import type { Database } from "#db/connect.ts";
import type { Store } from "#lib/query/index.ts";
import type { Logger } from "#lib/util/index.ts";
import { createContextLoader } from "./delivery/context.ts";
import { createDeliveryWorker } from "./delivery/worker.ts";
import { runEvaluationCycle } from "./evaluation/cycle.ts";
import { installBuiltInRules } from "./rules/built-in-store.ts";

interface AlertingDependencies {
  db: Database;
  store: Store;
  log: Logger;
  secret: string;
  baseUrl(): string;
}

export async function openAlerting(dependencies: AlertingDependencies, now: number) {
  await installBuiltInRules(dependencies.db, now);
  const deliveryWorker = createDeliveryWorker({ ...dependencies, loadContext: createContextLoader(dependencies) });
  return {
    deliveryWorker,
    /** Runs one evaluation cycle and starts sending its notifications. */
    async evaluateRules(now: number) {
      if (await runEvaluationCycle(dependencies, now)) await deliveryWorker.dispatchPending();
    },
  };
}
