package server

import (
	"encoding/binary"
	"math"
	"strconv"
)

const leastPower, mostPower = -64, 38

var powersOfTen = func() (powers [mostPower - leastPower + 1]float64) {
	for i := range powers {
		powers[i], _ = strconv.ParseFloat("1e"+strconv.Itoa(i+leastPower), 64)
	}
	return powers
}()

// parseFloat32 returns the float32 nearest to the JSON number that text starts with, and the number's length.
// That is 0 where there is no number, or it is too large.
func parseFloat32(text []byte) (float32, int) {
	if len(text) == 0 {
		return 0, 0
	}
	var negative uint32
	if text[0] == '-' {
		negative = 1
	}
	// The number is digits × 10^power. Digits beyond the 18th change it by less than float64 can tell.
	digits, power, i := uint64(0), 0, int(negative)
	for ; i < len(text) && text[i]-'0' <= 9; i++ {
		if digits < 1e18 {
			digits = digits*10 + uint64(text[i]-'0')
		} else {
			power++
		}
	}
	if whole := i - int(negative); whole == 0 || whole > 1 && text[negative] == '0' {
		return 0, 0
	}
	if i < len(text) && text[i] == '.' {
		i++
		first := i
		for ; i+8 <= len(text) && digits < 1e11; i, power = i+8, power-8 {
			word := binary.LittleEndian.Uint64(text[i:]) ^ 0x3030303030303030
			if (word|(word+0x7676767676767676))&0x8080808080808080 != 0 { // a byte is above 9
				break
			}
			word = (word*10 + word>>8) & 0x00ff00ff00ff00ff
			word = (word*100 + word>>16) & 0x0000ffff0000ffff
			digits = digits*1e8 + (word*10000+word>>32)&0xffffffff
		}
		for ; i < len(text) && text[i]-'0' <= 9; i++ {
			if digits < 1e18 {
				digits, power = digits*10+uint64(text[i]-'0'), power-1
			}
		}
		if i == first {
			return 0, 0
		}
	}
	if i < len(text) && text[i]|0x20 == 'e' {
		exponent, length := parseExponent(text[i+1:])
		if length == 0 {
			return 0, 0
		}
		power, i = power+exponent, i+1+length
	}
	if power >= leastPower && power <= mostPower {
		// Three roundings leave this within 4 units of the truth. Unless it is that near the middle between two
		// float32, which its low 29 bits tell, both round alike.
		const margin, middle = 8, 1 << 28
		wide := float64(digits) * powersOfTen[power-leastPower]
		if digits == 0 || wide > 0x1p-126 && wide < math.MaxFloat32 && math.Float64bits(wide)&(2*middle-1)-(middle-margin) > 2*margin {
			return math.Float32frombits(math.Float32bits(float32(wide)) | negative<<31), i
		}
	}
	value, err := strconv.ParseFloat(string(text[:i]), 32)
	if err != nil {
		return 0, 0
	}
	return float32(value), i
}

// parseExponent reads a signed integer, which it caps far above the length of any text.
func parseExponent(text []byte) (exponent, length int) {
	sign, first := 1, 0
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		if first = 1; text[0] == '-' {
			sign = -1
		}
	}
	for i := first; i < len(text) && text[i]-'0' <= 9; i++ {
		exponent, length = min(exponent*10+int(text[i]-'0'), 1<<40), i+1
	}
	return sign * exponent, length
}
