import bulkhead

with bulkhead.start() as runtime, runtime.spawn(limits={"cpu_ms": 200}, host={"twice": lambda n: 2 * n}) as sandbox:
    value = sandbox.run("return host.twice(21)")
    try:
        sandbox.run("for (;;);")
    except bulkhead.SandboxError as error:
        print(value, error.reason)
