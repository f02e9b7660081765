import { InvalidArgumentError } from "commander";

/** Returns an option parser that accepts integers from `min` to `max` inclusive. */
export const createIntegerParser = (min: number, max: number) => (text: string) => {
  const value = /^\d+$/.test(text) ? Number(text) : Number.NaN;
  if (value >= min && value <= max) return value;
  throw new InvalidArgumentError(`Expected a whole number from ${min} to ${max}.`);
};
