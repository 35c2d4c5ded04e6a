self.onmessage = ({ data: until }) => {
  self.postMessage("started");
  while (Date.now() < until);
};
