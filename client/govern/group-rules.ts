import type { ModelCall } from "../call/call.ts";
import type { ResolvedPolicy } from "./policy-schema.ts";

/** The rules of a tenant or workload: its own, over those for `*`. */
export function getGroupRules<Group extends object>(groups: Map<string, Group>, name: string | null): Partial<Group> {
  return { ...groups.get("*"), ...(name === null ? undefined : groups.get(name)) };
}

/** The deadline in milliseconds that the call, its workload or its tenant sets, if any. */
export const getExplicitDeadlineMs = ({ workloads, tenants }: ResolvedPolicy, { context, labels }: ModelCall) =>
  context.deadline_ms ??
  getGroupRules(workloads, labels.workload).deadline ??
  getGroupRules(tenants, labels.tenant).deadline;
