//go:build !purego

#include "textflag.h"
#include "neon_arm64.h"

// Each of these takes a positive multiple of 16 values, unless its wrapper in package simd asks for another.

#define LOW [V0.S4, V1.S4, V2.S4, V3.S4]
#define HIGH [V4.S4, V5.S4, V6.S4, V7.S4]

// TOTAL adds up V16 to V19 in F16.
#define TOTAL FADD4(17, 16, 16); FADD4(19, 18, 18); FADD4(18, 16, 16); FADDP4(16, 16, 16); FADDP4(16, 16, 16)

// func dotNEON(a, b []float32) float32
TEXT ·dotNEON(SB), NOSPLIT, $0-52
	MOVD a_base+0(FP), R0
	MOVD a_len+8(FP), R2
	MOVD b_base+24(FP), R1
	ZERO_FOUR(16)
loop:
	VLD1.P 64(R0), LOW
	VLD1.P 64(R1), HIGH
	FOUR(FMLA4, 0, 4, 16)
	SUBS $16, R2
	BGT  loop
	TOTAL
	FMOVS F16, ret+48(FP)
	RET

// func squaredDistanceNEON(q, x []float32, scale float32) float32
TEXT ·squaredDistanceNEON(SB), NOSPLIT, $0-60
	MOVD q_base+0(FP), R0
	MOVD q_len+8(FP), R2
	MOVD x_base+24(FP), R1
	SPLAT(scale+48(FP), V31)
	ZERO_FOUR(16)
loop:
	VLD1.P 64(R0), LOW
	VLD1.P 64(R1), HIGH
	FOUR_BY(FMUL4, 31, 4, 4)
	FOUR(FSUB4, 0, 4, 4)
	FOUR(FMLA4, 4, 4, 16)
	SUBS $16, R2
	BGT  loop
	TOTAL
	FMOVS F16, ret+56(FP)
	RET

// func scaleSubNEON(dst, x, minus []float32, scale float32)
TEXT ·scaleSubNEON(SB), NOSPLIT, $0-76
	MOVD dst_base+0(FP), R3
	MOVD dst_len+8(FP), R2
	MOVD x_base+24(FP), R0
	MOVD minus_base+48(FP), R1
	SPLAT(scale+72(FP), V31)
loop:
	VLD1.P 64(R0), LOW
	VLD1.P 64(R1), HIGH
	FOUR_BY(FMUL4, 31, 0, 0)
	FOUR(FSUB4, 4, 0, 0)
	VST1.P LOW, 64(R3)
	SUBS $16, R2
	BGT  loop
	RET

// func multiplyNEON(x, factors []float32)
TEXT ·multiplyNEON(SB), NOSPLIT, $0-48
	MOVD x_base+0(FP), R0
	MOVD x_len+8(FP), R2
	MOVD factors_base+24(FP), R1
loop:
	VLD1   (R0), LOW
	VLD1.P 64(R1), HIGH
	FOUR(FMUL4, 4, 0, 0)
	VST1.P LOW, 64(R0)
	SUBS $16, R2
	BGT  loop
	RET

// func butterflyNEON(a, b []float32)
TEXT ·butterflyNEON(SB), NOSPLIT, $0-48
	MOVD a_base+0(FP), R0
	MOVD a_len+8(FP), R2
	MOVD b_base+24(FP), R1
loop:
	VLD1 (R0), LOW
	VLD1 (R1), HIGH
	FOUR(FADD4, 4, 0, 16)
	FOUR(FSUB4, 4, 0, 4)
	VST1.P [V16.S4, V17.S4, V18.S4, V19.S4], 64(R0)
	VST1.P HIGH, 64(R1)
	SUBS $16, R2
	BGT  loop
	RET

// func hadamard16NEON(x []float32)
TEXT ·hadamard16NEON(SB), NOSPLIT, $0-24
	MOVD  x_base+0(FP), R0
	MOVD  x_len+8(FP), R2
	MOVD  $0xbf8000003f800000, R15
	VDUP  R15, V30.D2              // 1, −1, 1, −1
	VZIP1 V30.S4, V30.S4, V31.S4   // 1, 1, −1, −1
loop:
	VLD1   (R0), LOW
	VREV64 V0.S4, V4.S4
	VREV64 V1.S4, V5.S4
	VREV64 V2.S4, V6.S4
	VREV64 V3.S4, V7.S4
	FOUR_BY(FMLA4, 30, 0, 4)
	VEXT $8, V4.B16, V4.B16, V0.B16
	VEXT $8, V5.B16, V5.B16, V1.B16
	VEXT $8, V6.B16, V6.B16, V2.B16
	VEXT $8, V7.B16, V7.B16, V3.B16
	FOUR_BY(FMLA4, 31, 4, 0)
	FADD4(1, 0, 4); FSUB4(1, 0, 5); FADD4(3, 2, 6); FSUB4(3, 2, 7)
	FADD4(6, 4, 0); FADD4(7, 5, 1); FSUB4(6, 4, 2); FSUB4(7, 5, 3)
	VST1.P LOW, 64(R0)
	SUBS $16, R2
	BGT  loop
	RET

// func halfToFloatNEON(dst []float32, src []uint16)
TEXT ·halfToFloatNEON(SB), NOSPLIT, $0-48
	MOVD dst_base+0(FP), R0
	MOVD dst_len+8(FP), R2
	MOVD src_base+24(FP), R1
loop:
	VLD1.P 16(R1), [V2.H8]
	FCVTL(2, 0)
	FCVTL_HIGH(2, 1)
	VST1.P [V0.S4, V1.S4], 32(R0)
	SUBS $8, R2
	BGT  loop
	RET

// func roundNEON(pairs []uint32, x []float32, scale float32)
TEXT ·roundNEON(SB), NOSPLIT, $0-52
	MOVD pairs_base+0(FP), R0
	MOVD x_base+24(FP), R1
	MOVD x_len+32(FP), R2
	SPLAT(scale+48(FP), V31)
loop:
	VLD1.P 64(R1), LOW
	FOUR_BY(FMUL4, 31, 0, 0)
	FOUR_OF(FCVTNS4, 0, 0)
	SQXTN(0, 4); SQXTN_HIGH(1, 4); SQXTN(2, 5); SQXTN_HIGH(3, 5)
	VST1.P [V4.H8, V5.H8], 32(R0)
	SUBS $16, R2
	BGT  loop
	RET

// func prefetchNEON(data []byte)
TEXT ·prefetchNEON(SB), NOSPLIT, $0-24
	MOVD data_base+0(FP), R0
	MOVD data_len+8(FP), R2
loop:
	PRFM (R0), PLDL1KEEP
	ADD  $64, R0
	SUBS $64, R2
	BGT  loop
	RET

// func leastBlockNEON(x []float32) int
TEXT ·leastBlockNEON(SB), NOSPLIT, $0-32
	MOVD x_base+0(FP), R0
	MOVD x_len+8(FP), R2
	VLD1 (R0), HIGH
least:
	VLD1.P 64(R0), LOW
	FOUR(FMINNM4, 0, 4, 4)
	SUBS $16, R2
	BGT  least
	FMINNM4(5, 4, 4); FMINNM4(7, 6, 6); FMINNM4(6, 4, 4); FMINNMV4(4, 4)
	VDUP V4.S[0], V31.S4
	MOVD x_base+0(FP), R0
	MOVD x_len+8(FP), R2
	MOVD $-16, R3
find:
	ADD    $16, R3
	VLD1.P 64(R0), LOW
	FOUR_BY(FCMEQ4, 31, 0, 0)
	VORR  V1.B16, V0.B16, V0.B16
	VORR  V3.B16, V2.B16, V2.B16
	VORR  V2.B16, V0.B16, V0.B16
	VADDV V0.S4, V0
	VMOV  V0.S[0], R4
	CBNZ  R4, found
	SUBS  $16, R2
	BGT   find
found:
	MOVD R3, ret+24(FP)
	RET

// func atMostNEON(masks []uint32, x []float32, limit float32)
TEXT ·atMostNEON(SB), NOSPLIT, $0-52
	MOVD masks_base+0(FP), R0
	MOVD x_base+24(FP), R1
	MOVD x_len+32(FP), R2
	SPLAT(limit+48(FP), V31)
	MASK_WEIGHTS
loop:
	VLD1.P 64(R1), LOW
	VLD1.P 64(R1), HIGH
	MASK32
	MOVW.P R14, 4(R0)
	SUBS   $32, R2
	BGT    loop
	RET
