import _ from "lodash";

self.onmessage = ({ data }) => self.postMessage(_.sum([data, 1]));
