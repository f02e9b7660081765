export { ChannelsList as default } from "#components/alerts/channels/channels-list.tsx";
