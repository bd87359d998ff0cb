//! Loitsch's Grisu2, which finds decimal digits that read back as a given double.
//!
//! They are not always the fewest: `1e23` comes out as `9.999999999999999e22`. Valkey prints scores
//! this way, and applications compare scores as text, so a better algorithm would be a wrong one.

/// `significand * 2^exponent`.
#[derive(Clone, Copy)]
struct Binary {
    significand: u64,
    exponent: i32,
}

/// `digits * 10^exponent`.
pub(crate) struct Decimal {
    pub digits: u64,
    pub exponent: i32,
}

const FIRST_POWER: i32 = -348;
const POWER_STEP: i32 = 8;
/// Scaling brings the binary exponent to this or a little above, so the whole part fits 32 bits.
const LEAST_SCALED_EXPONENT: i32 = -60;
const GREATEST_SCALED_EXPONENT: i32 = -32;

static POWERS_OF_TEN: [Binary; 87] = {
    let mut powers = [power_of_ten(0); 87];
    let mut index = 0;
    while index < powers.len() {
        powers[index] = power_of_ten(FIRST_POWER + POWER_STEP * index as i32);
        index += 1;
    }
    powers
};

/// It works with 124 bits, so that the errors of all its steps stay far below the 64th.
const fn power_of_ten(mut power: i32) -> Binary {
    let (mut wide, mut exponent) = (1u128 << 123, -123);
    while power != 0 {
        (wide, exponent) = match power > 0 {
            true => (wide * 10, exponent),
            false => ((wide << 4) / 10, exponent - 4),
        };
        let excess = 4 - wide.leading_zeros() as i32;
        (wide, exponent, power) = (wide >> excess, exponent + excess, power - power.signum());
    }
    Binary {
        significand: ((wide + (1 << 59)) >> 60) as u64,
        exponent: exponent + 60,
    }
}

/// The power of ten that scales a number with this binary exponent, and its decimal exponent.
/// Where two would do, the starting point of the search decides, as it does in Valkey.
fn scale_for(exponent: i32) -> (Binary, i32) {
    let estimate = f64::from(-(exponent + POWERS_OF_TEN.len() as i32)) * std::f64::consts::LOG10_2;
    let mut index = (estimate as i32 - FIRST_POWER) / POWER_STEP;
    loop {
        let power = POWERS_OF_TEN[index as usize];
        match exponent + power.exponent + 64 {
            ..LEAST_SCALED_EXPONENT => index += 1,
            LEAST_SCALED_EXPONENT..=GREATEST_SCALED_EXPONENT => {
                return (power, FIRST_POWER + index * POWER_STEP);
            }
            _ => index -= 1,
        }
    }
}

/// The digits of a finite number above zero.
pub(crate) fn decimal(number: f64) -> Decimal {
    const HIDDEN_BIT: u64 = 1 << 52;
    let (fraction, biased) = (number.to_bits() % HIDDEN_BIT, number.to_bits() >> 52);
    let significand = fraction | if biased > 0 { HIDDEN_BIT } else { 0 };
    let shift = significand.leading_zeros();
    let (power, decimal_exponent) = scale_for(biased.max(1) as i32 - 1075 - shift as i32);
    let scaled = |factor: u64| {
        ((u128::from(factor) * u128::from(power.significand) + (1 << 63)) >> 64) as u64
    };
    // Everything between the midpoints to its two neighbours reads back as the number. Below a
    // power of two the neighbour is nearer. Each end gives up one unit for the error of scaling.
    let (middle, half_gap) = (significand << shift, 1 << (shift - 1));
    let upper = scaled(middle + half_gap) - 1;
    let lower = scaled(middle - (half_gap >> u32::from(significand == HIDDEN_BIT))) + 1;
    let point = 1075 + shift as i32 - biased.max(1) as i32 - power.exponent - 64;
    let found = shorten(upper, upper - scaled(middle), upper - lower, point as u32);
    Decimal {
        exponent: found.exponent - decimal_exponent,
        ..found
    }
}

/// Takes digits from `upper`, whose last `point` bits are a fraction, until what is left is within
/// `width`. The number itself lies `distance` below `upper`.
fn shorten(upper: u64, mut distance: u64, mut width: u64, point: u32) -> Decimal {
    let (whole, mut fraction) = (upper >> point, upper % (1 << point));
    for exponent in (0..=whole.checked_ilog10().unwrap_or(0)).rev() {
        let unit = 10u64.pow(exponent);
        let rest = ((whole % unit) << point) + fraction;
        if rest <= width {
            return Decimal {
                digits: whole / unit - steps_down(rest, unit << point, distance, width),
                exponent: exponent as i32,
            };
        }
    }
    let (mut digits, mut exponent) = (whole, 0);
    loop {
        (fraction, width, distance) = (fraction * 10, width * 10, distance * 10);
        (digits, exponent) = (digits * 10 + (fraction >> point), exponent - 1);
        fraction %= 1 << point;
        if fraction < width {
            digits -= steps_down(fraction, 1 << point, distance, width);
            return Decimal { digits, exponent };
        }
    }
}

/// By how many units the last digit can fall while it comes closer to the number.
fn steps_down(mut rest: u64, unit: u64, distance: u64, width: u64) -> u64 {
    let mut steps = 0;
    while rest < distance
        && width - rest >= unit
        && (rest + unit).abs_diff(distance) < distance - rest
    {
        (rest, steps) = (rest + unit, steps + 1);
    }
    steps
}
