import { parseYamlDocuments } from "#lib/alerts/index.ts";
import { UserError } from "#lib/util/index.ts";
import { type Configuration, configurationSchema } from "./schemas.ts";
import { type EnvironmentVariables, listSecretFields, resolveSecret } from "./sections/channel-secrets.ts";

export interface ConfigurationDocument {
  name: string;
  configuration: Configuration;
  formatLocation(path: PropertyKey[]): string;
}

const TEXT_FIELDS = new Set<unknown>([
  ...["name", "description", "title", "rule", "slo", "filter", "channels", "inhibited_by", "search"],
  ...["tenant", "attributes", "alias", "provider", "model", "account", "service_tier", "workload"],
  ...["routing_key", "secret", "headers"],
]);

/** Parses a YAML file, and substitutes `environment` into the channels' secret fields. `name` prefixes errors. */
export function readConfigurationFile(
  name: string,
  text: string,
  environment: EnvironmentVariables,
): ConfigurationDocument[] {
  const documents = parseYamlDocuments(name, text, {
    selectSchema: () => configurationSchema,
    // The first key is the section's name, and `channels` is also a field of a rule.
    isTextField: (keys) => keys.slice(1).some((key) => TEXT_FIELDS.has(key)),
  });
  if (documents.length === 0) throw new UserError(`${name} is empty.`);
  return documents.map(({ value: { tests, ...configuration }, formatLocation }) => {
    for (const [index, channel] of [configuration.channels ?? []].flat().entries()) {
      for (const field of listSecretFields(channel)) {
        try {
          channel[field] = resolveSecret(field, channel[field], environment);
        } catch (error) {
          if (!(error instanceof UserError)) throw error;
          throw new UserError(`${formatLocation(["channels", index, field])}: ${field}: ${error.message}`);
        }
      }
    }
    return { name, configuration, formatLocation };
  });
}

/** Replaces the request paths in the message of an apply `error` with file names and line numbers. */
export function addErrorLocations(error: unknown, documents: ConfigurationDocument[]): unknown {
  if (!(error instanceof UserError)) return error;
  const message = error.message.replace(
    /files\[(\d+)\]\.configuration\.(\w+)\[(\d+)\]/g,
    (path, fileIndex, section, index) => documents[Number(fileIndex)]?.formatLocation([section, Number(index)]) ?? path,
  );
  return new UserError(message, error.code, error.status);
}
