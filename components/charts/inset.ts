/** The space around the plotted area, in pixels. Fixed, so that charts line up and the overlay can match them. */
export const PLOT_INSET = { top: 8, right: 4, bottom: 22, left: 48 };
