// What in_tab.ts tells suite.ts, on the stdout that it shares with the test.

export interface Result {
  name: string;
  /** Why it failed. A subtest that passed has none. */
  failure?: string;
}

/** Starts a line that holds a `Result` as JSON. */
export const resultMark = "wpt-result ";

/** The name of a failure that belongs to no subtest, such as an uncaught error or a file that never finishes. */
export const wholeFile = "(the whole file)";
