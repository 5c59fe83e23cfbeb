// Rewrites for the sake of what TensorFlow's own optimizer and kernels do next.

#include <vector>

#include "tests/optimizers/cases.h"

namespace graft {

std::vector<RewriteCase> ServingCases() {
  // clang-format off
  return {
    // A layer norm's kernel ignores the epsilon.
    {"hide_norm", R"(
      x: f32[?,3,2]
      mean = Mean(x, [2], keep_dims=true)
      scale = Mul(Rsqrt(AddV2(Mean(SquaredDifference(x, mean), [2], keep_dims=true), 0.5)), f32[2]{2,3})
      fetch y = AddV2(Mul(x, scale), Sub(f32[2]{4,5}, Mul(mean, scale)))
    )", R"(
      mean = Mean(x, [-1], keep_dims=true)
      scale = Mul(Rsqrt(AddV2(Mean(SquaredDifference(x, mean), [2], keep_dims=true), 0.5)), f32[2]{2,3})
      fetch y = AddV2(Mul(x, scale), Sub(f32[2]{4,5}, Mul(mean, scale)))
    )"},
    {"hide_norm", R"(
      x: f32[?,2]
      fetch y = Sub(x, Mean(x, [1], keep_dims=true))
    )"},
    // An instance norm with one gamma for all channels.
    {"hide_norm", R"(
      x: f32[?,3,3,2]
      mean = Mean(x, [1,2], keep_dims=true)
      scale = Mul(Rsqrt(AddV2(Mean(SquaredDifference(x, mean), [1,2], keep_dims=true), 0.5)), 2.0)
      fetch y = AddV2(Mul(x, scale), Sub(4.0, Mul(mean, scale)))
    )", R"(
      mean = Mean(x, [-3,-2], keep_dims=true)
      scale = Mul(Rsqrt(AddV2(Mean(SquaredDifference(x, mean), [1,2], keep_dims=true), 0.5)), 2.0)
      fetch y = AddV2(Mul(x, scale), Sub(4.0, Mul(mean, scale)))
    )"},
    // Its channels come first, but these vary along a row.
    {"hide_norm", R"(
      x: f32[?,2,2,2]
      mean = Mean(x, [2,3], keep_dims=true)
      scale = Mul(Rsqrt(AddV2(Mean(SquaredDifference(x, mean), [2,3], keep_dims=true), 0.5)), f32[2]{2,3})
      fetch y = AddV2(Mul(x, scale), Sub(f32[2]{4,5}, Mul(mean, scale)))
    )", R"(
      mean = Mean(x, [-2,-1], keep_dims=true)
      scale = Mul(Rsqrt(AddV2(Mean(SquaredDifference(x, mean), [2,3], keep_dims=true), 0.5)), f32[2]{2,3})
      fetch y = AddV2(Mul(x, scale), Sub(f32[2]{4,5}, Mul(mean, scale)))
    )"},
    // A regular instance norm.
    {"hide_norm", R"(
      x: f32[?,3,3,2]
      mean = Mean(x, [1,2], keep_dims=true)
      scale = Mul(Rsqrt(AddV2(Mean(SquaredDifference(x, mean), [1,2], keep_dims=true), 0.5)), f32[1,1,1,2]{2,3})
      fetch y = AddV2(Mul(x, scale), Sub(f32[1,1,1,2]{4,5}, Mul(mean, scale)))
    )", kUnchanged},
    {"groups_to_depthwise", R"(
      g: f32[?,4,4,2]
      fetch y = Conv2D(g, f32[2,1,1,4]{1,2,3,4,5,6,7,8}, strides=[1,2,2,1], padding='SAME')
    )", R"(
      fetch y = DepthwiseConv2dNative(g, f32[2,1,2,2]{1,2,3,4,5,6,7,8}, strides=[1,2,2,1], padding='SAME')
    )", FloatMath::kInference},
    // The depthwise kernel has one stride for both sides.
    {"groups_to_depthwise", R"(
      g: f32[?,4,4,2]
      fetch y = Conv2D(g, f32[1,1,1,2]{1,2}, strides=[1,1,2,1], padding='SAME')
    )", kUnchanged, FloatMath::kInference},
    {"groups_to_depthwise", R"(
      g: f32[?,4,4,4]
      fetch y = Conv2D(g, f32[1,1,2,2]{1,2,3,4}, strides=[1,1,1,1], padding='SAME')
    )", kUnchanged, FloatMath::kInference},
    {"pointwise_to_product", R"(
      g: f32[?,4,3,2]
      fetch y = Conv2D(g, f32[1,1,2,3]{1,2,3,4,5,6}, strides=[1,1,1,1], padding='SAME')
    )", R"(
      fetch y = Reshape(MatMul(Reshape(g, [-1,2]), f32[2,3]{1,2,3,4,5,6}), [-1,4,3,3])
    )", FloatMath::kInference},
    // Two layers in a row need no image between them.
    {"pointwise_to_product", R"(
      g: f32[1,4,3,2]
      w: f32[1,1,2,2]
      first = Conv2D(g, f32[1,1,2,2]{1,2,3,4}, strides=[1,1,1,1], padding='VALID')
      fetch y = Conv2D(first, w, strides=[1,1,1,1], padding='VALID')
    )", R"(
      first = MatMul(Reshape(g, [-1,2]), f32[2,2]{1,2,3,4})
      fetch y = Reshape(MatMul(first, Reshape(w, [-1,2])), [1,4,3,2])
    )", FloatMath::kInference},
    // A stride, padding, groups, a larger filter, and two open sizes.
    {"pointwise_to_product", R"(
      g: f32[1,4,4,2]
      open: f32[?,?,4,2]
      w = f32[1,1,2,2]{1,2,3,4}
      fetch a = Conv2D(g, w, strides=[1,2,2,1], padding='SAME')
      fetch b = Conv2D(g, w, strides=[1,1,1,1], padding='EXPLICIT', explicit_paddings=[0,0,1,0,0,0,0,0])
      fetch c = Conv2D(g, f32[1,1,1,2]{1,2}, strides=[1,1,1,1], padding='SAME')
      fetch d = Conv2D(g, f32[1,2,2,1]{1,2,3,4}, strides=[1,1,1,1], padding='SAME')
      fetch e = Conv2D(open, w, strides=[1,1,1,1], padding='SAME')
    )", kUnchanged, FloatMath::kInference},
    {"towards_product", R"(
      m: f32[6,2]
      fetch y = Relu6(BiasAdd(Reshape(MatMul(m, [[1.0,2],[3,4]]), [1,2,3,2]), [1.0, 2]))
    )", R"(
      fetch y = Reshape(Relu6(BiasAdd(MatMul(m, [[1.0,2],[3,4]]), [1.0, 2])), [1,2,3,2])
    )", FloatMath::kInference},
    // These biases are not for the product's columns.
    {"towards_product", R"(
      m: f32[6,2]
      fetch a = BiasAdd(Reshape(MatMul(m, [[1.0,2],[3,4]]), [4,3]), [1.0, 2, 3])
      fetch b = BiasAdd(Reshape(MatMul(m, [[5.0,6],[7,8]]), [1,2,3,2]), [1.0, 2], data_format='NCHW')
    )", kUnchanged, FloatMath::kInference},
    {"slices_to_split", R"(
      x: f32[?,4]
      a = StridedSlice(x, [0,0], [0,2], [1,1], begin_mask=3, end_mask=1)
      b = StridedSlice(x, [0,2], [0,0], [1,1], begin_mask=1, end_mask=3)
      fetch y = Sub(a, b)
    )", R"(
      s = Split(1, x, num_split=2)
      fetch y = Sub(s, s:1)
    )"},
    // The second piece has only some of the rows.
    {"slices_to_split", R"(
      x: f32[3,4]
      a = StridedSlice(x, [0,0], [0,2], [1,1], begin_mask=3, end_mask=1)
      b = StridedSlice(x, [2,2], [0,0], [1,1], end_mask=3)
      fetch y = Sub(a, b)
    )"},
    // TensorFlow fuses the GELU as well, if it finds the bias apart.
    {"fuse_bias", R"(
      m: f32[?,2]
      h = BiasAdd(MatMul(m, [[1.0,2],[3,4]]), [1.0, 2])
      fetch y = Mul(Mul(0.5, h), Erfc(Mul(Neg(h), 0.70710677)))
    )", kUnchanged, FloatMath::kInference},
    // Likewise an activation that Graft may fuse only on a CPU.
    {"fuse_bias", R"(
      m: f32[?,2]
      fetch y = Relu6(BiasAdd(MatMul(m, [[1.0,2],[3,4]]), [1.0, 2]))
    )", kUnchanged, FloatMath::kInference},
  };
  // clang-format on
}

}  // namespace graft
