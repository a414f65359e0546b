/* The part of vector.h that the two four-lane targets share, in GNU C vector extensions. */
#define VEC_LANES 4

typedef float vec __attribute__((vector_size(16)));
typedef int32_t ivec __attribute__((vector_size(16)));

IRR_INLINE vec vec_load(const float *src) {
    vec x;
    memcpy(&x, src, sizeof x);
    return x;
}

IRR_INLINE void vec_store(float *dst, vec x) {
    memcpy(dst, &x, sizeof x);
}

IRR_INLINE vec vec_load_n(const float *src, int n) {
    return (vec){n > 0 ? src[0] : 0, n > 1 ? src[1] : 0, n > 2 ? src[2] : 0, n > 3 ? src[3] : 0};
}

IRR_INLINE void vec_store_n(float *dst, vec x, int n) {
    IRR_UNROLL
    for (int i = 0; i < VEC_LANES; i++)
        if (i < n)
            dst[i] = x[i];
}

IRR_INLINE vec vec_splat(float x) {
    return (vec){x, x, x, x};
}
IRR_INLINE vec vec_min(vec a, vec b) {
    return (vec)(((a < b) & (ivec)a) | (~(a < b) & (ivec)b));
}
IRR_INLINE vec vec_max(vec a, vec b) {
    return (vec)(((a > b) & (ivec)a) | (~(a > b) & (ivec)b));
}
IRR_INLINE vec vec_permute(vec x, ivec i) {
    return (vec){x[i[0] & 3], x[i[1] & 3], x[i[2] & 3], x[i[3] & 3]};
}
IRR_INLINE vec vec_zip_low(vec a, vec b) {
    return (vec){a[0], b[0], a[1], b[1]};
}
IRR_INLINE vec vec_zip_high(vec a, vec b) {
    return (vec){a[2], b[2], a[3], b[3]};
}
IRR_INLINE vec vec_load_u8(const uint8_t *src) {
    return (vec){src[0], src[1], src[2], src[3]};
}
IRR_INLINE bool ivec_any(ivec mask) {
    return (mask[0] | mask[1] | mask[2] | mask[3]) != 0;
}

IRR_INLINE ivec ivec_dot_pairs(ivec a, ivec b) {
    typedef uint32_t words __attribute__((vector_size(16)));
    const ivec low = ((ivec)((words)a << 16) >> 16) * ((ivec)((words)b << 16) >> 16);
    return (ivec)((words)low + (words)((a >> 16) * (b >> 16)));
}
