"use client";

import "react-grid-layout/css/styles.css";
import type { ReactNode } from "react";
import { GridLayout, type Layout, useContainerWidth } from "react-grid-layout";
import { GRID_COLUMN_COUNT, PANEL_SIZE_LIMITS, type PanelLayout, resolvePanelLayouts } from "#lib/query/pure.ts";

const ROW_HEIGHT_PX = 44;
const GAP_PX = 12;
/** A narrower grid stacks its panels in reading order. */
const MIN_GRID_WIDTH_PX = 720;
const GRID_CONFIG = {
  cols: GRID_COLUMN_COUNT,
  rowHeight: ROW_HEIGHT_PX,
  margin: [GAP_PX, GAP_PX],
  containerPadding: [0, 0],
} as const;

interface PanelGridProps<Panel> {
  panels: Panel[];
  /** Enables dragging and resizing. Receives the layouts in the order of `panels`. */
  onLayoutChange?: (layouts: PanelLayout[]) => void;
  children: (panel: Panel, index: number) => ReactNode;
}

export function PanelGrid<Panel extends { type: string; layout?: PanelLayout }>({
  panels,
  onLayoutChange,
  children,
}: PanelGridProps<Panel>) {
  const { width, mounted, containerRef } = useContainerWidth({ measureBeforeMount: true });
  const items = resolvePanelLayouts(panels).map((layout, index) => ({
    ...layout,
    ...PANEL_SIZE_LIMITS,
    i: String(index),
  }));
  const renderPanel = ({ i }: { i: string }) => children(panels[Number(i)] as Panel, Number(i));
  const commitLayout = (layout: Layout) =>
    onLayoutChange?.(layout.toSorted((a, b) => Number(a.i) - Number(b.i)).map(({ x, y, w, h }) => ({ x, y, w, h })));
  const enabled = onLayoutChange !== undefined;

  return (
    <div ref={containerRef} aria-busy={!mounted} data-editing={enabled || undefined} className="panel-grid">
      {mounted && width >= MIN_GRID_WIDTH_PX && (
        <GridLayout
          width={width}
          layout={items}
          gridConfig={GRID_CONFIG}
          dragConfig={{ enabled, handle: "header", cancel: "button" }}
          resizeConfig={{ enabled }}
          onDragStop={commitLayout}
          onResizeStop={commitLayout}
        >
          {items.map((item) => (
            <div key={item.i}>{renderPanel(item)}</div>
          ))}
        </GridLayout>
      )}
      {mounted && width < MIN_GRID_WIDTH_PX && (
        <div className="grid grid-cols-2 gap-3">
          {items
            .toSorted((a, b) => a.y - b.y || a.x - b.x)
            .map((item) => (
              <div
                key={item.i}
                style={{ height: item.h * (ROW_HEIGHT_PX + GAP_PX) - GAP_PX }}
                className={panels[Number(item.i)]?.type === "stat" && item.w <= 3 ? undefined : "col-span-2"}
              >
                {renderPanel(item)}
              </div>
            ))}
        </div>
      )}
    </div>
  );
}
