//! The instruction set that the kernels run on.

use std::sync::OnceLock;

use fearless_simd::prelude::*;

/// The 32-bit lanes of the widest vector.
pub(crate) const MOST_LANES: usize = 16;

/// The bytes of a cache line, and those that a core can count on in its first- and second-level caches.
pub(crate) const LINE: usize = 64;
pub(crate) const FIRST_CACHE: usize = 24_000;
pub(crate) const SECOND_CACHE: usize = 500_000;

/// The back ends that kernels are compiled for. The portable one is scalar code or, on x86-64, the SSE2
/// that every such processor has, which is both faster and a tenth of the size. Tests run both.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Kernels {
    #[cfg(any(test, not(target_arch = "x86_64")))]
    Scalar(fearless_simd::Fallback),
    #[cfg(target_arch = "x86_64")]
    Sse2(fearless_simd::Sse2),
    #[cfg(target_arch = "x86_64")]
    Avx2(fearless_simd::Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(fearless_simd::Avx512),
    #[cfg(target_arch = "aarch64")]
    Neon(fearless_simd::Neon),
}

impl Kernels {
    /// Every back end that this machine runs, slowest first.
    pub(crate) fn available() -> Vec<Self> {
        #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
        let level = fearless_simd::Level::new();
        let candidates = [
            #[cfg(any(test, not(target_arch = "x86_64")))]
            Some(Self::Scalar(fearless_simd::Fallback::new())),
            #[cfg(target_arch = "x86_64")]
            level.as_sse2().map(Self::Sse2),
            #[cfg(target_arch = "x86_64")]
            level.as_avx2().map(Self::Avx2),
            #[cfg(target_arch = "x86_64")]
            level.as_avx512().map(Self::Avx512),
            #[cfg(target_arch = "aarch64")]
            level.as_neon().map(Self::Neon),
        ];
        candidates.into_iter().flatten().collect()
    }

    /// The fastest back end, capped by `RFMS_SIMD`. Chosen once a process.
    #[inline]
    pub(crate) fn chosen() -> Self {
        static CHOSEN: OnceLock<Kernels> = OnceLock::new();
        *CHOSEN.get_or_init(|| {
            let cap = std::env::var("RFMS_SIMD").unwrap_or_default();
            let available = Self::available();
            let capped = available.iter().position(|kernels| kernels.name().eq_ignore_ascii_case(&cap));
            available[capped.unwrap_or(available.len() - 1)]
        })
    }

    /// For scalar code, which gains from the bit instructions that come with AVX2, and loses when the
    /// compiler turns its loads into AVX-512 gathers.
    #[inline(always)]
    pub(crate) fn without_gathers(self) -> Self {
        #[cfg(target_arch = "x86_64")]
        if let Self::Avx512(simd) = self {
            return Self::Avx2(simd.level().as_avx2().expect("AVX-512 includes AVX2"));
        }
        self
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            #[cfg(any(test, not(target_arch = "x86_64")))]
            Self::Scalar(_) => "portable",
            #[cfg(target_arch = "x86_64")]
            Self::Sse2(_) => "portable",
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(_) => "avx2",
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(_) => "avx512",
            #[cfg(target_arch = "aarch64")]
            Self::Neon(_) => "neon",
        }
    }
}

/// The kernels in use: `"avx512"`, `"avx2"`, `"neon"` or `"portable"`.
pub fn simd_level() -> &'static str {
    Kernels::chosen().name()
}

#[inline(always)]
pub(crate) fn load<S: Simd>(simd: S, items: &[i32], at: usize) -> S::i32s {
    S::i32s::from_slice(simd, &items[at..at + S::i32s::LEN])
}

#[inline(always)]
pub(crate) fn store<S: Simd>(vector: S::i32s, items: &mut [i32], at: usize) {
    vector.store_slice(&mut items[at..at + S::i32s::LEN]);
}

/// Asks for the cache line of `place`, which need not be valid, to be fetched.
#[inline(always)]
pub(crate) fn prefetch<T>(place: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: SSE is part of x86-64, and a prefetch never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(place.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = place;
}

/// Evaluates `$body` with `$simd` bound to the token of `$kernels` and its target features enabled.
/// Whatever the body calls must be `#[inline(always)]` to share those features.
macro_rules! vectorized {
    ($kernels:expr, $simd:ident => $body:expr) => {{
        use $crate::exec::simd::vectorized;
        match $kernels {
            #[cfg(any(test, not(target_arch = "x86_64")))]
            $crate::exec::simd::Kernels::Scalar($simd) => vectorized!(@with $simd, $body),
            #[cfg(target_arch = "x86_64")]
            $crate::exec::simd::Kernels::Sse2($simd) => vectorized!(@with $simd, $body),
            #[cfg(target_arch = "x86_64")]
            $crate::exec::simd::Kernels::Avx2($simd) => vectorized!(@with $simd, $body),
            #[cfg(target_arch = "x86_64")]
            $crate::exec::simd::Kernels::Avx512($simd) => vectorized!(@with $simd, $body),
            #[cfg(target_arch = "aarch64")]
            $crate::exec::simd::Kernels::Neon($simd) => vectorized!(@with $simd, $body),
        }
    }};
    (@with $simd:ident, $body:expr) => {
        fearless_simd::Simd::vectorize($simd, #[inline(always)] || $body)
    };
}

pub(crate) use vectorized;
