/** Strips quoted and numeric values from `message`, so that similar rejections group together. */
export const getRejectionKind = (message: string) => message.replace(/".*"|\d\S*/g, "").slice(0, 200);
