// https://nodejs.org/api/process.html
import { process } from "../process/process.ts";

export default process;
