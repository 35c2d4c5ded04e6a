// Never returns to its event loop.
function spin() {
  for (;;);
}
spin();
