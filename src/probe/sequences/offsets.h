/* The numbers that the assembly shares with C. offsets.c checks each. */
#pragma once

#define AT_SITE_PLAN 16
#define AT_AREA_CPU 4
#define AT_AREA_SEQUENCE 8

#define AT_THREAD_KEY 0
#define AT_THREAD_BINDING 8
#define AT_THREAD_AREA 16
#define AT_THREAD_CONTEXTS 24
#define AT_THREAD_VPID 28
#define AT_THREAD_VTID 32

#define AT_RING_LAST_TIME 8
#define AT_RING_FLOOR 16
#define AT_WINDOW_END 24
#define AT_WINDOW_UPPER 28
#define AT_WINDOW_SCALE 32
#define AT_WINDOW_OFFSET 40
#define SHIFT_OF_RING 9
#define SHIFT_OF_WINDOW 22

#define AT_ROUTE_CPU_COUNT 0
#define AT_ROUTE_BLOCK_MASK 4
#define AT_ROUTE_LAST_OFFSET 8
#define AT_ROUTE_ID 12
#define AT_ROUTE_CONTEXTS 14
#define AT_ROUTE_RINGS 16
#define AT_ROUTE_RING_SIZE 24
#define AT_ROUTE_DATA 32
#define AT_ROUTE_RING_MASK 40
#define AT_ROUTE_INCREMENT 48
#define AT_ROUTE_BODY 56
#define AT_ROUTE_CONTEXT_OFFSET 64
#define AT_ROUTE_CONTEXT_SIZE 68
#define AT_ROUTE_PLACES 72
#define KIND_THREAD_ID 2

/* A sieve ends where its plan, and so the route, begins. */
#define AT_SIEVE_TEST(number) (32 * (number)-136)
#define AT_SIEVE_LAST_VERDICT (-8)
#define AT_TEST_LOW 8
#define AT_TEST_SPAN 16
#define AT_TEST_SLOT 24
#define AT_TEST_VERDICT 28
#define VERDICT_ACCEPTS 1

#define BIT_OF_SIEVED 30
#define SIZE_OF_HEADER 6
