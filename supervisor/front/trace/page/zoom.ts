// Which part of the run the timeline shows.
import { type ScaleLinear, scaleLinear } from "d3-scale";
import { select } from "d3-selection";
import { type D3ZoomEvent, zoom, zoomIdentity } from "d3-zoom";
import type { RefObject } from "preact";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import type { Run } from "./run.ts";

/** From nanoseconds to pixels. */
export type Scale = ScaleLinear<number, number>;

/** The whole width is then a few microseconds. */
const SHORTEST_VIEW = 5000;

export interface Zoom {
  x: Scale;
  /** Around that time, which stays where it is. */
  scaleBy(factor: number, time: number): void;
  /** In widths of the view. */
  panBy(share: number): void;
  centreOn(time: number): void;
  show(start: number, end: number): void;
  showAll(): void;
}

/** `margin` leaves room on the right for the marks of the contexts' ends. */
export function useZoom(plot: RefObject<SVGSVGElement | null>, run: Run, width: number, margin: number): Zoom {
  const [transform, setTransform] = useState(zoomIdentity);
  const end = Math.max(run.end, run.start + SHORTEST_VIEW);
  const whole = useMemo(() => scaleLinear([run.start, end], [12, Math.max(width - margin, 24)]), [width, margin]);
  const behaviour = useMemo(
    () =>
      zoom<SVGSVGElement, unknown>()
        .extent([
          [0, 0],
          [width, 0],
        ])
        .translateExtent([
          [0, 0],
          [width, 0],
        ])
        .scaleExtent([1, (end - run.start) / SHORTEST_VIEW])
        .on("zoom", (event: D3ZoomEvent<SVGSVGElement, unknown>) => setTransform(event.transform)),
    [width],
  );
  const svg = () => select<SVGSVGElement, unknown>(plot.current as SVGSVGElement);
  const showAll = () => void svg().call(behaviour.transform, zoomIdentity);
  useLayoutEffect(() => {
    svg().call(behaviour);
    showAll();
  }, [behaviour]);

  const x = useMemo(() => transform.rescaleX(whole), [transform, whole]);
  const centreOn = (time: number) => behaviour.translateTo(svg(), whole(time), 0);
  return {
    x,
    scaleBy: (factor, time) => behaviour.scaleBy(svg(), factor, [Math.max(0, Math.min(x(time), width)), 0]),
    panBy: (share) => behaviour.translateBy(svg(), (-share * width) / transform.k, 0),
    centreOn,
    show(start, end) {
      behaviour.scaleTo(svg(), (0.7 * width) / (whole(end) - whole(start)));
      centreOn((start + end) / 2);
    },
    showAll,
  };
}
