// A customer's script: turns a shop's order into a chat message, and drops test orders.
globalThis.transform = async (order) => {
  if (order.test) return undefined;
  const dollars = _.sumBy(order.items, (item) => item.price * item.count) * (await host.rate(order.currency));
  return { channel: "#sales", text: `${_.startCase(order.customer)} ordered for $${dollars.toFixed(2)}` };
};
