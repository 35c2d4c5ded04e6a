#pragma once

#include <cstddef>
#include <cstdint>

// The part of the ada URL parser's C interface that we call. libnode exports it without a header.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

struct AdaString {
  const char* data;
  size_t length;
};

struct AdaPair {
  AdaString key;
  AdaString value;
};

#pragma GCC visibility push(default)

void* ada_parse(const char* input, size_t length);
void* ada_parse_with_base(const char* input, size_t length, const char* base, size_t baseLength);
void ada_free(void* url);
bool ada_is_valid(void* url);
AdaString ada_get_href(void* url);
/** Eight offsets into the href, which url.ts names. */
const uint32_t* ada_get_components(void* url);

bool ada_set_protocol(void* url, const char* input, size_t length);
bool ada_set_username(void* url, const char* input, size_t length);
bool ada_set_password(void* url, const char* input, size_t length);
bool ada_set_host(void* url, const char* input, size_t length);
bool ada_set_hostname(void* url, const char* input, size_t length);
bool ada_set_port(void* url, const char* input, size_t length);
bool ada_set_pathname(void* url, const char* input, size_t length);
void ada_set_search(void* url, const char* input, size_t length);
void ada_set_hash(void* url, const char* input, size_t length);

void* ada_parse_search_params(const char* input, size_t length);
void ada_free_search_params(void* params);
void* ada_search_params_get_entries(void* params);
bool ada_search_params_entries_iter_has_next(void* iterator);
AdaPair ada_search_params_entries_iter_next(void* iterator);
void ada_free_search_params_entries_iter(void* iterator);

#pragma GCC visibility pop
}
// NOLINTEND(readability-identifier-naming)
