import { z } from "zod";

self.onmessage = ({ data }) => self.postMessage(z.number().parse(data));
