import type { ChannelType, ChannelTypeDescription } from "#lib/alerts/index.ts";
import { useChannels } from "../use-alerting.ts";

// The registry imports send code, so the browser imports only its types and reads its data from the API.
export type { ChannelType };
export type ChannelField = ChannelTypeDescription["fields"][number];

/** Returns the label and form fields of every channel type; empty until the channels have loaded. */
export const useChannelTypes = (): ChannelTypeDescription[] => useChannels().data?.types ?? [];

export const useChannelType = (type: ChannelType) => useChannelTypes().find((description) => description.type === type);
