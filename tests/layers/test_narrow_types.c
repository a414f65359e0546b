/* Types of 8 bits and less, and the layers that choose or imitate a type. */
#include "tests/support/harness.h"

#define WIDENED(tensor) "Convert(const " tensor ") destination_type=f32"
#define ROUNDED(tensor, type) "r = Convert(" tensor ") destination_type=" type "; Identity(r)"
#define PROMOTED(x, y) "a, b = ConvertPromoteTypes(" x ", " y ")"

static const test_case cases[] = {
    {WIDENED("u2[6]{0xe4,0x07}"), .expect = "[6]{0,1,2,3,3,1}"},
    {WIDENED("u3[9]{0xc1,2,4,0xc1}"), .expect = "[9]{1,0,3,1,0,0,1,0,1}"},
    {WIDENED("u6[5]{0xc1,2,4,0xc1}"), .expect = "[5]{1,11,0,1,1}"},
    {"Convert(const u3[3]{0xff,1}) destination_type=i32", .expect = "i32[3]{7}"},
    {WIDENED("nf4[3]{0x70,0x0f}"), .expect = "[3]{-1,0,1}"},
    {WIDENED("f4e2m1[17]{0x10,0x32,0x54,0x76,0x98,0xba,0xdc,0xfe,7}"),
     .expect = "[17]{0,0.5,1,1.5,2,3,4,6,0,-0.5,-1,-1.5,-2,-3,-4,-6,6}"},
    {WIDENED("f8e4m3[5]{0x38,0xc4,0x7e,0x7f,1}"), .expect = "[5]{1,-3,448,nan,0x1p-9}",
     .tolerance = TEST_EXACT},
    {WIDENED("f8e5m2[5]{0x3c,0x7b,0xfc,0x7d,1}"), .expect = "[5]{1,57344,-inf,nan,0x1p-16}",
     .tolerance = TEST_EXACT},
    {WIDENED("f8e8m0[3]{1,128,255}"), .expect = "[3]{0x1p-126,2,nan}", .tolerance = TEST_EXACT},
    {"Add([3]{1}, const f8e4m3[3]{0x38})", .expect = "[3]{2}"},
    {"Negative(f8e4m3[3])", .error = "constants only"},

    {ROUNDED("[6]{0.26,-0.3,464,465,0x1p-10,0x1.8p-9}", "f8e4m3"),
     .expect = "[6]{0.25,-0.3125,448,nan,0,0x1p-8}", .tolerance = TEST_EXACT},
    {ROUNDED("[4]{5.9,480,-61440,nan}", "f8e5m2"), .expect = "[4]{6,512,-inf,nan}", .tolerance = TEST_EXACT},
    {ROUNDED("[5]{0.75,1.5,3,5,inf}", "f8e8m0"), .expect = "[5]{0.5,2,2,4,0x1p127}", .tolerance = TEST_EXACT},
    {ROUNDED("[5]{0.25,0.75,2.5,-5,99}", "f4e2m1"), .expect = "[5]{0,1,2,-4,6}"},
    {ROUNDED("[3]{0.01,-9,0.9}", "nf4"), .expect = "[3]{0,-1,1}"},
    {ROUNDED("[1,3,101,99]{2.9}", "f4e2m1"), .expect = "[1,3,101,99]{3}"},

    {"FakeConvert([7]{0,0.3,-1.1,13.3,100,1000,nan}, const []{2}) destination_type=f8e4m3",
     .expect = "[7]{0,0.3125,-1.125,13,96,224,nan}", .tolerance = TEST_EXACT},
    {"FakeConvert([2]{10.5,-inf}, const []{1}, const []{1}) destination_type=f8e5m2",
     .expect = "[2]{11,-57343}", .tolerance = TEST_EXACT},
    {"FakeConvert([2,19,3,5], const [1,19,1,1]~0.001:600, const [1,19,1,1])", .tolerance = TEST_EXACT},
    {"FakeConvert([2], const []{1}) destination_type=f16", .error = "destination_type"},

    {PROMOTED("i32[2]{1,-2}", "[]{0.5}"), .expect = "[2]{1,-2}; []{0.5}", .plan = "ConvertPromoteTypes=0"},
    {PROMOTED("u8[1]{200}", "i8[1]{-1}"), .expect = "i16[1]{200}; i16[1]{-1}"},
    {PROMOTED("i8[1]", "u32[1]"), .expect = "i64[1]; i64[1]"},
    {PROMOTED("i32[1]", "u8[1]"), .expect = "i32[1]; i32[1]"},
    {PROMOTED("bool[1]", "u16[1]"), .expect = "u16[1]; u16[1]"},
    {PROMOTED("u64[1]", "i8[1]"), .expect = "[1]; [1]"},
    {PROMOTED("i64[]", "u8[1]") " pytorch_scalar_promotion=true", .expect = "u8[]; u8[1]"},
};

int main(void) {
    return TEST_RUN_CASES(cases);
}
