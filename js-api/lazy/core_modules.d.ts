// bundle.ts generates this module: the snapshot's files that bundles import, by path.
declare module "#core-modules" {
  export const coreModules: Record<string, unknown>;
  export const bundleNames: string[];
}
