import { DEFAULT_PROFILE, type ProviderProfile } from "../profile.ts";
import anthropic from "./anthropic.ts";
import azure from "./azure.ts";
import bedrock from "./bedrock.ts";
import cerebras from "./cerebras.ts";
import cohere from "./cohere.ts";
import { COMPATIBLE_PROFILES } from "./compatible.ts";
import dashscope from "./dashscope.ts";
import deepseek from "./deepseek.ts";
import gemini from "./gemini.ts";
import groq from "./groq.ts";
import litellm from "./litellm.ts";
import mistral from "./mistral.ts";
import openai from "./openai.ts";
import openrouter from "./openrouter.ts";
import together from "./together.ts";
import vertex from "./vertex.ts";
import xai from "./xai.ts";
import { ZHIPU_PROFILES } from "./zhipu.ts";

/** Every built-in provider, in display order. */
export const PROVIDER_PROFILES: readonly ProviderProfile[] = [
  openai,
  azure,
  anthropic,
  gemini,
  vertex,
  bedrock,
  groq,
  mistral,
  openrouter,
  together,
  deepseek,
  xai,
  cerebras,
  cohere,
  dashscope,
  ...ZHIPU_PROFILES,
  ...COMPATIBLE_PROFILES,
  litellm,
];

const BY_ID = new Map(PROVIDER_PROFILES.map((profile) => [profile.id, profile]));

/** The profile of a canonical provider name; the default for any other. */
export const getProviderProfile = (provider: string | null): ProviderProfile =>
  BY_ID.get(provider ?? "") ?? DEFAULT_PROFILE;
