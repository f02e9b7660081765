export { readPolicyFile } from "./policy-file.ts";
export { type RunningProxy, startProxy } from "./server.ts";
export { parseUpstreams } from "./upstreams.ts";
