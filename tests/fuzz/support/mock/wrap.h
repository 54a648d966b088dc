/* Defines what stands in for a function that CMakeLists.txt here lists. */
#pragma once

#define WRAP(type, name, ...)                               \
    type real_##name(__VA_ARGS__) __asm__("__real_" #name); \
    type mock_##name(__VA_ARGS__) __asm__("__wrap_" #name); \
    type mock_##name(__VA_ARGS__)
