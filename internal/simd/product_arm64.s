//go:build !purego

#include "textflag.h"
#include "neon_arm64.h"

// Both kernels multiply rows by one panel. A row's 16 sums are in four registers from V8, V12 and so on.

// PANEL_PAIR splits a pair of dimensions: V0 and V2 get the first of each column, V1 and V3 the second.
#define PANEL_PAIR VLD2.P 32(R6), [V0.H8, V1.H8]; VLD2.P 32(R6), [V2.H8, V3.H8]

#define ROW_PAIR(row, sums) \
	VLD2R.P 4(row), [V4.H8, V5.H8]; \
	SMLAL(4, 0, sums); SMLAL_HIGH(4, 0, sums+1); SMLAL(4, 2, sums+2); SMLAL_HIGH(4, 2, sums+3); \
	SMLAL(5, 1, sums); SMLAL_HIGH(5, 1, sums+1); SMLAL(5, 3, sums+2); SMLAL_HIGH(5, 3, sums+3)

// FINISH_ROW takes the next scale from R8, the bias from R9 and the units from R10, and moves R11 on by R12.
#define FINISH_ROW(sums) \
	FOUR_OF(SCVTF4, sums, sums); \
	VLD1 (R10), [V0.S4, V1.S4, V2.S4, V3.S4]; FOUR(FMUL4, 0, sums, sums); \
	VLD1 (R9), [V0.S4, V1.S4, V2.S4, V3.S4]; VLD1R.P 4(R8), [V4.S4]; FOUR_BY(FMLA4, 4, sums, 0); \
	VST1 [V0.S4, V1.S4, V2.S4, V3.S4], (R11); ADD R12<<2, R11

// func mulTileNEON(rows *uint32, scales *float32, panel *uint32, bias, units, out *float32, pairs, stride int)
TEXT ·mulTileNEON(SB), NOSPLIT, $0-64
	MOVD rows+0(FP), R0
	MOVD scales+8(FP), R8
	MOVD panel+16(FP), R6
	MOVD bias+24(FP), R9
	MOVD units+32(FP), R10
	MOVD out+40(FP), R11
	MOVD pairs+48(FP), R7
	MOVD stride+56(FP), R12
	ADD  R7<<2, R0, R1
	ADD  R7<<2, R1, R2
	ADD  R7<<2, R2, R3
	ADD  R7<<2, R3, R4
	ADD  R7<<2, R4, R5
	ZERO_FOUR(8); ZERO_FOUR(12); ZERO_FOUR(16); ZERO_FOUR(20); ZERO_FOUR(24); ZERO_FOUR(28)
loop:
	PANEL_PAIR
	ROW_PAIR(R0, 8); ROW_PAIR(R1, 12); ROW_PAIR(R2, 16); ROW_PAIR(R3, 20); ROW_PAIR(R4, 24); ROW_PAIR(R5, 28)
	SUBS $1, R7
	BGT  loop
	FINISH_ROW(8); FINISH_ROW(12); FINISH_ROW(16); FINISH_ROW(20); FINISH_ROW(24); FINISH_ROW(28)
	RET

// func mulRowNEON(rows *uint32, scales *float32, panel *uint32, bias, units, out *float32, pairs, stride int)
TEXT ·mulRowNEON(SB), NOSPLIT, $0-64
	MOVD rows+0(FP), R0
	MOVD scales+8(FP), R8
	MOVD panel+16(FP), R6
	MOVD bias+24(FP), R9
	MOVD units+32(FP), R10
	MOVD out+40(FP), R11
	MOVD pairs+48(FP), R7
	MOVD stride+56(FP), R12
	ZERO_FOUR(8)
loop:
	PANEL_PAIR
	ROW_PAIR(R0, 8)
	SUBS $1, R7
	BGT  loop
	FINISH_ROW(8)
	RET
