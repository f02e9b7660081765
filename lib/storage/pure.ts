// The part of this layer that the pages and the client bundle: it needs no database and no server-only library.

export { forecastDiskUsage } from "./maintenance/forecast.ts";
export { isFinal, splitIntoRequests } from "./records/row.ts";
