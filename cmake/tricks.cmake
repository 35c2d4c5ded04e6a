# js-api/libnode/README.md lists the tricks, and what each of them buys.
option(BULKHEAD_TRICKS "Use the tricks with the loader, the page cache, malloc and the stack" ON)
file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/tricks.h CONTENT
     "#pragma once\nnamespace bulkhead {\nconstexpr bool kUseTricks = $<IF:$<BOOL:${BULKHEAD_TRICKS}>,true,false>;\n}\n")
