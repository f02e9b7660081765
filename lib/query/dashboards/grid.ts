export const GRID_COLUMN_COUNT = 12;
export const MAX_PANELS = 40;
export const MAX_PANEL_SERIES = 20;
export const PANEL_SIZE_LIMITS = { minW: 2, minH: 2, maxH: 20 };

/** A panel's column, row, width and height, in grid cells. */
export interface PanelLayout {
  x: number;
  y: number;
  w: number;
  h: number;
}

const DEFAULT_SIZES = { stat: { w: 3, h: 2 }, other: { w: 6, h: 5 } };

const isOverlapping = (a: PanelLayout, b: PanelLayout) =>
  a.x < b.x + b.w && b.x < a.x + a.w && a.y < b.y + b.h && b.y < a.y + a.h;

/** Returns each panel's layout. A panel without one gets the first free cells that fit its default size. */
export function resolvePanelLayouts(panels: readonly { type: string; layout?: PanelLayout }[]): PanelLayout[] {
  const occupied = panels.flatMap(({ layout }) => layout ?? []);
  return panels.map(({ type, layout }) => {
    if (layout) return layout;
    const size = DEFAULT_SIZES[type === "stat" ? "stat" : "other"];
    for (let cell = 0; ; cell++) {
      const candidate = { x: cell % GRID_COLUMN_COUNT, y: Math.floor(cell / GRID_COLUMN_COUNT), ...size };
      if (candidate.x + size.w > GRID_COLUMN_COUNT || occupied.some((other) => isOverlapping(candidate, other)))
        continue;
      occupied.push(candidate);
      return candidate;
    }
  });
}
