export const SEVERITIES = ["page", "critical", "ticket", "warning", "info"] as const;
export type Severity = (typeof SEVERITIES)[number];
