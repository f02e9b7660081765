/** Returns the shell commands that install the Node.js client from the Loadline at `url`. */
export const renderClientInstallCommands = (url: string, key: string) =>
  `curl -fO ${url}/api/v1/loadline-client.tgz -H "Authorization: Bearer ${key}"
npm install loadline@file:loadline-client.tgz`;
