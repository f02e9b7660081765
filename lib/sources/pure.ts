// The part of this layer that the pages and the client bundle: it needs no database and no server-only library.

export { renderClientInstallCommands } from "./client-install.ts";
export { isUsingRevokedKey } from "./denied-keys.ts";
export { describeImport, describeImportErrors, formatOptionNames, IMPORT_OPTION_LABELS } from "./describe-import.ts";
export { SENDER_SETUPS, type SenderSetup } from "./sender-setups.ts";
