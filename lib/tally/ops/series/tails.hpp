#pragma once

// Polynomials in z = r^2, for what is left of a series after its first terms. Each is a minimax
// fit, weighted by its share of the whole function. Its coefficients were rounded one at a time,
// from the lowest, and the rest fitted again to make up for it.

#include <tally/ops/series/arithmetic.hpp>

namespace tally::ops::series::detail {

/// (cosh(r) - 1) / r^2, for |r| <= 0.348.
template <class T>
TALLY_INLINE T cosh_tail(T z) {
  if constexpr (is_single<T>)
    return polynomial(z, 0x1p-1F, 0x1.5554fp-5F, 0x1.6d43fap-10F);
  else
    return polynomial(z, 0x1.0000000000005p-1, 0x1.5555555552038p-5, 0x1.6c16c17f7f793p-10,
                      0x1.a019a57ea18cap-16, 0x1.28a3d365567a2p-22);
}

/// (sinh(r) - r) / r^3, for |r| <= 0.348.
template <class T>
TALLY_INLINE T sinh_tail(T z) {
  if constexpr (is_single<T>)
    return polynomial(z, 0x1.555556p-3F, 0x1.110fcp-7F, 0x1.a2dd72p-13F);
  else
    return polynomial(z, 0x1.5555555555559p-3, 0x1.111111110f60ep-7, 0x1.a01a01b0337ecp-13,
                      0x1.71ddf76f0710dp-19, 0x1.af607d3e5acc3p-26);
}

/// (2 atanh(r) - 2 r) / r^3, for |r| <= 0.1716.
template <class T>
TALLY_INLINE T atanh_tail(T z) {
  if constexpr (is_single<T>)
    return polynomial(z, 0x1.55557ap-1F, 0x1.995ed4p-2F, 0x1.31e0e2p-2F);
  else
    return polynomial(z, 0x1.5555555555592p-1, 0x1.999999997fee5p-2, 0x1.24924941e6429p-2,
                      0x1.c71c520efe15bp-3, 0x1.74663e3f9de92p-3, 0x1.39a1c18470362p-3,
                      0x1.2f0574e049194p-3);
}

/// (2 atanh(r) - 2 r - 2 r^3 / 3) / r^5, for |r| <= 0.1716.
template <class T>
TALLY_INLINE T atanh_far_tail(T z) {
  if constexpr (is_single<T>)
    return polynomial(z, 0x1.999ap-2F, 0x1.24528p-2F, 0x1.dfa11ep-3F);
  else
    return polynomial(z, 0x1.9999999999b31p-2, 0x1.2492492457b8ap-2, 0x1.c71c722d8f691p-3,
                      0x1.745ce9d51b2bcp-3, 0x1.3b1eeea81b31ep-3, 0x1.0f7fab80ae526p-3,
                      0x1.0e44f87e04d3cp-3);
}

/// (sin(r) - r) / r^3, for |r| <= 0.8.
template <class T>
TALLY_INLINE T sin_tail(T z) {
  if constexpr (is_single<T>)
    return polynomial(z, -0x1.555556p-3F, 0x1.111172p-7F, -0x1.a05636p-13F, 0x1.7b20a6p-19F);
  else
    return polynomial(z, -0x1.5555555555546p-3, 0x1.111111110f3c6p-7, -0x1.a01a019b74ac5p-13,
                      0x1.71de34eb5af68p-19, -0x1.ae5df5a953edp-26, 0x1.5d71bdb8c5effp-33);
}

/// (cos(r) - 1 + r^2 / 2) / r^4, for |r| <= 0.8.
template <class T>
TALLY_INLINE T cos_tail(T z) {
  if constexpr (is_single<T>)
    return polynomial(z, 0x1.55554ap-5F, -0x1.6c0c08p-10F, 0x1.99d83cp-16F);
  else
    return polynomial(z, 0x1.5555555555549p-5, -0x1.6c16c16c14b9ep-10, 0x1.a01a019c1c131p-16,
                      -0x1.27e4f79c0849dp-22, 0x1.1ee9a02aaf80ap-29, -0x1.8f86f00058b1ep-37);
}

/// (arcsin(r) - r) / r^3, for |r| <= 0.5.
template <class T>
TALLY_INLINE T arcsin_tail(T z) {
  if constexpr (is_single<T>)
    return polynomial(z, 0x1.5555cap-3F, 0x1.33016cp-4F, 0x1.7489e6p-5F, 0x1.8bb84p-6F,
                      0x1.59c9dcp-5F);
  else
    return polynomial(z, 0x1.5555555555387p-3, 0x1.333333336f8ap-4, 0x1.6db6db41d2f2fp-5,
                      0x1.f1c72c6d8a25bp-6, 0x1.6e89ef75b976bp-6, 0x1.1c6c27e94af03p-6,
                      0x1.c6f87bb5eb8cbp-7, 0x1.8ee4acabe9fdp-7, 0x1.aab3ac5c7ea27p-8,
                      0x1.40b1c1a1039d6p-6, -0x1.0af476bb8a702p-6, 0x1.05ce2b75a58fp-5);
}

/// (arctan(r) - r) / r^3, for |r| <= 0.5.
template <class T>
TALLY_INLINE T arctan_tail(T z) {
  if constexpr (is_single<T>)
    return polynomial(z, -0x1.555514p-2F, 0x1.997bb2p-3F, -0x1.22527p-3F, 0x1.a053dap-4F,
                      -0x1.a50a3ep-5F);
  else
    return polynomial(z, -0x1.5555555555518p-2, 0x1.99999999914d9p-3, -0x1.249249216fe07p-3,
                      0x1.c71c70968aac5p-4, -0x1.745cf54e83373p-4, 0x1.3b114546dcadep-4,
                      -0x1.10f367683a5d7p-4, 0x1.dfed140a51abep-5, -0x1.a3a79ba71b501p-5,
                      0x1.571e594b54efp-5, -0x1.c1fc0dabb50bcp-6, 0x1.4c2a56b06c69p-7);
}

}  // namespace tally::ops::series::detail
