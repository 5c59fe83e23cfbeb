// The shape functions of networks, images, records and state.
#include "gtest/gtest.h"
#include "tests/shape/expect_shapes.h"

namespace graft {
namespace {

TEST(WindowShapes, Convolution) {
  ExpectShapes(R"(
    x: f32[b,11,14,4]
    first: f32[b,4,11,14]
    open: f32[b,h,w,4]
    volume: f32[b,5,11,14,4]
    lanes: qint8[b,2,11,14,4]
    k = f32[3,2,4,6]{1}
    same = Conv2D(x, k, strides=[1,2,3,1], padding='SAME') => [b,6,5,6]
    Conv2D(x, k, strides=[1,2,3,1], padding='VALID') => [b,5,5,6]
    Conv2D(x, k, strides=[1,1,1,1], dilations=[1,2,3,1], padding='VALID')
      => [b,7,11,6]
    Conv2D(x, k, strides=[1,1,1,1], padding='EXPLICIT',
           explicit_paddings=[0,0,1,2,3,4,0,0]) => [b,12,20,6]
    Conv2D(first, k, strides=[1,1,2,3], padding='VALID', data_format='NCHW')
      => [b,6,5,5]
    Conv2D(x, f32[1,1,2,6]{1}, strides=[1,1,1,1], padding='SAME') => [b,11,14,6]
    Conv2D(open, k, strides=[1,1,2,1], padding='SAME') => [b,h,?1,6]
    Conv2D(Pad(open, i32[4,2]{0, 0, 1, 1, 1, 0}), k, strides=[1,1,1,1],
           padding='VALID') => [b,h,w,6]
    Conv2D(x, f32[1,1,3,6]{1}, strides=[1,1,1,1], padding='SAME')
      => fails: 4 channels
    Conv2D(x, f32[13,1,4,6]{1}, strides=[1,1,1,1], padding='VALID')
      => fails: size -1
    Conv2D(x, k, strides=[1,0,1,1], padding='SAME') => fails: not positive
    Conv2D(x, k, strides=[1], padding='SAME') => fails: 4 entries
    Conv3D(volume, f32[2,3,2,4,6]{1}, strides=[1,1,2,3,1], padding='VALID')
      => [b,4,5,5,6]
    Conv(volume, k, strides=[1,2,3,1], padding='VALID', batch_dims=2)
      => [b,5,5,5,6]
    DepthwiseConv2dNative(x, k, strides=[1,2,2,1], padding='SAME') => [b,6,7,24]
    FusedPadConv2D(x, i32[4,2]{0, 0, 1, 1, 0}, k, mode='REFLECT',
                   strides=[1,1,1,1], padding='VALID') => [b,11,13,6]
    FusedResizeAndPadConv2D(x, [5, 5], i32[4,2]{0}, k, mode='REFLECT',
                            strides=[1,1,1,1], padding='VALID') => [b,3,4,6]
    Dilation2D(x, f32[3,2,4]{1}, strides=[1,1,1,1], rates=[1,2,1,1],
               padding='VALID') => [b,7,13,4]

    Conv2DBackpropInput(Shape(x), k, same, strides=[1,2,3,1], padding='SAME')
      => [b,11,14,4]
    Conv2DBackpropInput([12, 15], k, same, strides=[1,2,3,1], padding='SAME')
      => [b,12,15,4]
    Conv2DBackpropFilter(x, Shape(k), same, strides=[1,2,3,1], padding='SAME')
      => [3,2,4,6]

    pooled = MaxPool(x, ksize=[1,2,2,1], strides=[1,2,2,1], padding='VALID')
      => [b,5,7,4]
    MaxPool(x, ksize=[1,1,1,2], strides=[1,1,1,2], padding='VALID') => [b,11,14,2]
    MaxPool(lanes, ksize=[1,1,2,2], strides=[1,1,2,2], padding='SAME',
            data_format='NCHW_VECT_C') => [b,2,6,7,4]
    AvgPool(first, ksize=[1,1,2,2], strides=[1,1,2,2], padding='SAME',
            data_format='NCHW') => [b,4,6,7]
    MaxPoolV2(x, [1, 3, 3, 1], [1, 1, 2, 1], padding='VALID') => [b,9,6,4]
    MaxPoolWithArgmax(x, ksize=[1,2,2,1], strides=[1,2,2,1], padding='SAME')
      => [b,6,7,4] [b,6,7,4]
    AvgPool3D(volume, ksize=[1,2,2,2,1], strides=[1,2,2,2,1], padding='VALID')
      => [b,2,5,7,4]
    FractionalMaxPool(x, pooling_ratio=[1.0,1.5,2.0,1.0]) => [b,7,7,4] [?1] [?2]
    MaxPoolGrad(x, pooled, pooled, ksize=[1,2,2,1], strides=[1,2,2,1],
                padding='VALID') => [b,11,14,4]
    MaxPoolGradGrad(x, pooled, x, ksize=[1,2,2,1], strides=[1,2,2,1],
                    padding='VALID') => [b,5,7,4]
    AvgPoolGrad(Shape(x), pooled, ksize=[1,2,2,1], strides=[1,2,2,1],
                padding='VALID') => [b,11,14,4]
    ExtractImagePatches(x, ksizes=[1,3,2,1], strides=[1,1,1,1], rates=[1,2,1,1],
                        padding='VALID') => [b,7,13,24]
  )");
}

TEST(WindowShapes, Blocks) {
  ExpectShapes(R"(
    x: f32[b,6,8,4]
    open: f32[b,h,w,4]
    SpaceToDepth(x, block_size=2) => [b,3,4,16]
    SpaceToDepth(x, block_size=2, data_format='NCHW') => [b,24,4,2]
    DepthToSpace(open, block_size=2) => [b,2*h,2*w,1]
    SpaceToDepth(x, block_size=4) => fails: 6 is not a multiple of 4
    spread = SpaceToBatchND(x, [4, 2], i32[2,2]{1, 1, 0}) => [8*b,2,4,4]
    BatchToSpaceND(spread, [4, 2], i32[2,2]{1, 1, 0}) => [b,6,8,4]
    tiles = SpaceToBatch(x, i32[2,2]{0}, block_size=2) => [4*b,3,4,4]
    BatchToSpace(tiles, i32[2,2]{0, 1}, block_size=2) => [b,5,6,4]
  )");
}

TEST(NnShapes, LayersAndLosses) {
  ExpectShapes(R"(
    x: f32[b,5,6,c]
    m: f32[b,8]
    steps: f32[t,b,8]
    labels: i32[n]
    v = f32[3]{1}
    BiasAdd(x, v) => [b,5,6,3]
    BiasAdd(x, v, data_format='NCHW') => fails: 5 and 3
    BiasAddGrad(x, data_format='NCHW') => [5]
    ReluGrad(x, x) => [b,5,6,c]
    Softmax(m) => [b,8]
    LRN(x) => [b,5,6,c]
    L2Loss(x) => []
    bn = FusedBatchNormV3(x, v, v, v, v) => [b,5,6,3] [3] [3] [3] [3] ?
    unranked: f32
    FusedBatchNorm(unranked, v, v, v, v) => ? [3] [3] [3] [3]
    FusedBatchNormGradV3(x, x, v, bn:3, bn:4, bn:5) => [b,5,6,3] [3] [3] [0] [0]
    SoftmaxCrossEntropyWithLogits(m, f32[1,8]{1}) => [b] [b,8]
    SparseSoftmaxCrossEntropyWithLogits(m, labels) => [b] [b,8]
    InTopKV2(m, labels, 2) => [b]
    TopKV2(m, 3) => [b,3] [b,3]
    TopKV2(m, 9) => fails: k is 9
    NthElement(m, 1) => [b]
    w = f32[16,32]{1}
    p = f32[8]{1}
    LSTMBlockCell(m, m, m, w, p, p, p, f32[32]{1})
      => [b,8] [b,8] [b,8] [b,8] [b,8] [b,8] [b,8]
    BlockLSTM(0, steps, m, m, w, p, p, p, f32[32]{1})
      => [t,b,8] [t,b,8] [t,b,8] [t,b,8] [t,b,8] [t,b,8] [t,b,8]
    GRUBlockCellGrad(m, m, f32[16,16]{1}, f32[16,8]{1}, f32[16]{1}, p, m, m, m, m)
      => [b,8] [b,8] [b,8] [b,16]
    CTCGreedyDecoder(steps, labels) => [?1,2] [?2] [2] [b,1]
    UniformCandidateSampler(i64[2,3]{0}, num_true=3, num_sampled=4, unique=true,
                            range_max=9) => [4] [2,3] [4]
    q = QuantizeV2(m, 0.0, 1.0, T=quint8) => [b,8] [] []
    QuantizeV2(m, v, v, T=quint8, axis=0) => [b,8] ? ?
    QuantizedRelu(q, q:1, q:2) => [b,8] [] []
    Dequantize(q, q:1, q:2) => [b,8]
    FakeQuantWithMinMaxVarsPerChannelGradient(m, m, Neg(p), p) => [b,8] [8] [8]
  )");
}

TEST(ImageShapes, ImagesBoxesAndAudio) {
  ExpectShapes(R"(
    x: f32[b,h,w,3]
    boxes: f32[n,4]
    scores: f32[n]
    owners: i32[n]
    big = ResizeBilinear(x, Mul(Slice(Shape(x), [1], [2]), 2)) => [b,2*h,2*w,3]
    ResizeBilinearGrad(big, x) => [b,h,w,3]
    ResizeBilinearGrad(f32[1,2,2,5]{0}, x) => [1,h,w,5]
    ResizeNearestNeighbor(x, [4, 5, 6]) => fails: 2 sizes
    CropAndResize(x, boxes, owners, [7, 8]) => [n,7,8,3]
    ImageProjectiveTransformV3(x, f32[1,8]{1}, [4, 5], 0.0,
                               interpolation='NEAREST') => [b,4,5,3]
    AdjustHue(x, 0.5) => [b,h,w,3]
    jpeg = EncodeJpeg(u8[8,8,3]{1}) => []
    DecodeJpeg(jpeg, channels=1) => [?1,?2,1]
    DecodeAndCropJpeg(jpeg, [0, 0, 2, 3]) => [2,3,?1]
    DecodeImage(jpeg) => ?
    ExtractJpegShape(jpeg) => [3]
    EncodePng(u8[2,8,8,3]{1}) => [2]
    NonMaxSuppressionV3(boxes, scores, 5, 0.5, 0.0) => [?1]
    NonMaxSuppressionV5(boxes, scores, 5, 0.5, 0.0, 0.0,
                        pad_to_max_output_size=true) => [5] [5] []
    CombinedNonMaxSuppression(f32[2,6,1,4]{1}, f32[2,6,3]{1}, 2, 9, 0.5, 0.0,
                              pad_per_class=true) => [2,6,4] [2,6] [2,6] [2]
    SampleDistortedBoundingBoxV2([9, 9, 3], f32[1,1,4]{0, 0, 1}, 0.1)
      => [3] [3] [1,1,4]
    audio = DecodeWav(EncodeWav(f32[9,1]{0}, 8000), desired_channels=1,
                      desired_samples=1000) => [1000,1] []
    spectrogram = AudioSpectrogram(audio, window_size=480, stride=160) => [1,4,257]
    Mfcc(spectrogram, 16000) => [1,4,13]
  )");
}

TEST(RecordShapes, StringsParsersAndDatasets) {
  ExpectShapes(R"(
    text: str[b]
    none = str[0]{}
    StringToHashBucketFast(text, num_buckets=4) => [b]
    StringJoin('a', text) => [b]
    StringJoin('a', 'b') => []
    ReduceJoin(text, 0) => []
    Substr(text, 0, 1) => [b]
    StringSplitV2(text, ' ') => [?1,2] [?2] [2]
    DecodeRaw(text, out_type=u8) => [b,?1]
    DecodePaddedRaw(text, 8, out_type=i16) => [b,4]
    DecodeCSV(str[2]{'1,2'}, [0], [0.5]) => [2] [2]
    ParseExampleV2(text, none, str[1]{'s'}, str[1]{'d'}, str[1]{'r'}, f32[2]{0},
                   num_sparse=1, sparse_types=[i64], dense_shapes=[[2]],
                   ragged_value_types=[f32], ragged_split_types=[i64])
      => [?1,2] [?2] [2] [b,2] [?3] [?4]
    ParseSingleExample('', f32[2]{0}, num_sparse=1, sparse_keys=['s'],
                       dense_keys=['d'], sparse_types=[i64], dense_shapes=[[2]])
      => [?1,1] [?2] [1] [2]
    ParseSequenceExampleV2(text, none, none, none, none, str[1]{'s'}, str[1]{'d'},
                           none, bool[1]{true}, Nfeature_list_sparse=1,
                           Nfeature_list_dense=1, feature_list_sparse_types=[i64],
                           feature_list_dense_types=[f32],
                           feature_list_dense_shapes=[[4]])
      => [?1,3] [?2] [3] [b,?3,4] [b]
    one = TensorDataset(f32[2,3]{1}, output_shapes=[[2,3]]) => []
    DatasetToSingleElement(one, output_types=[f32], output_shapes=[[-1,3]])
      => [?1,3]
    OptionalGetValue(OptionalFromValue(text), output_types=[str],
                     output_shapes=[[-1]]) => [?1]
    ScalarSummary('loss', 1.0) => []
  )");
}

TEST(SparseShapes, SparseAndRagged) {
  ExpectShapes(R"(
    at = i64[1,2]{0}
    v = f32[1]{1}
    size = i64[2]{4, 6}
    SparseToDense(at, size, v, 0.0) => [4,6]
    SparseReshape(at, size, i64[3]{2, 2, 6}) => [1,3] [3]
    SparseFillEmptyRows(at, v, size, 0.0) => [?1,2] [?2] [4] [1]
    SparseTensorDenseMatMul(at, v, size, f32[4,3]{1}, adjoint_a=true) => [6,3]
    SparseAdd(at, v, size, at, v, size, 0.0) => [?1,2] [?2] [2]
    SparseConcat(at, at, v, v, size, size, concat_dim=0) => [2,2] [2] [2]
    SparseSparseMaximum(at, v, size, at, v, size) => [?1,2] [?2]
    SparseSplit(0, at, v, size, num_split=2) => [?1,2] [?2,2] [?3] [?4] [2] [2]
    SerializeManySparse(at, v, size) => [?1,3]
    EditDistance(at, v, size, at, v, size) => [?1]
    splits = i64[3]{0, 1, 2}
    rows = f32[2,5]{1}
    RaggedGather(splits, rows, [0], OUTPUT_RAGGED_RANK=1) => [?1] [?2,5]
    RaggedTensorToSparse(splits, rows) => [10,3] [10] [3]
    RaggedTensorToTensor(i64[]{-1}, rows, 0.0, splits,
                         row_partition_types=['ROW_SPLITS']) => [?1,?2,?3]
  )");
}

TEST(StateShapes, Lists) {
  ExpectShapes(R"(
    x: f32[t,b,8]
    row: f32[b,8]
    other: f32[n,8]
    from = TensorListFromTensor(x, [-1, 8]) => []
    TensorListGetItem(from, 0, -1, element_dtype=f32) => [b,8]
    TensorListStack(from, -1, element_dtype=f32) => [t,b,8]
    TensorListGather(from, [0, 0], -1, element_dtype=f32) => [2,b,8]
    TensorListConcatV2(from, -1, i64[0]{}, element_dtype=f32) => [?1,8] [t]
    TensorListLength(from) => []=[t]
    TensorListElementShape(from, shape_type=i32) => [2]

    # The list takes any number of rows, whatever it holds so far.
    TensorListGetItem(TensorListSetItem(from, 0, other), 0, -1, element_dtype=f32)
      => [?1,8]
    TensorListSetItem(from, 0, x) => fails: [?,8] and [?,?,8]

    blank = TensorListReserve(Shape(row), 5, element_dtype=f32)
    TensorListStack(TensorListSetItem(blank, 0, row), -1, element_dtype=f32)
      => [5,b,8]
    TensorListStack(TensorListResize(blank, 2), -1, element_dtype=f32) => [2,b,8]
    pushed = TensorListPushBack(EmptyTensorList(-1, -1, element_dtype=f32), row)
    TensorListStack(pushed, [-1, 8], element_dtype=f32) => [1,?1,8]
    popped = TensorListPopBack(from, -1, element_dtype=f32) => [] [b,8]
    TensorListLength(TensorListPushBack(popped, row)) => []=[t]
  )");
}

TEST(StateShapes, ArraysQueuesAndTables) {
  ExpectShapes(R"(
    x: f32[2,b,8]
    loose = TensorArrayV3(2, dtype=f32, element_shape=[-1,8]) => ? []
    TensorArrayReadV3(loose, 0, TensorArrayScatterV3(loose, [0, 1], x, loose:1),
                      dtype=f32) => [?1,8]
    alike = TensorArrayV3(2, dtype=f32, identical_element_shapes=true)
    flow = TensorArrayScatterV3(alike, [0, 1], x, alike:1) => []
    TensorArrayReadV3(alike, 0, flow, dtype=f32) => [b,8]
    TensorArrayGatherV3(alike, [1], flow, dtype=f32) => [1,b,8]
    TensorArrayConcatV3(alike, flow, dtype=f32) => [?1,8] [?2]
    TensorArraySizeV3(alike, flow) => []=[2]
    growing = TensorArrayV3(2, dtype=f32, dynamic_size=true,
                            identical_element_shapes=true)
    TensorArraySizeV3(growing, growing:1) => []
    TensorArrayReadV3(growing, 0, flow, dtype=f32) => ?

    queue = PaddingFIFOQueueV2(component_types=[f32, i32], shapes=[[-1,3], []])
    QueueDequeueManyV2(queue, 4, component_types=[f32, i32], timeout_ms=1)
      => [4,?1,3] [4]
    table = MutableHashTableOfTensorsV2(key_dtype=i64, value_dtype=f32,
                                        value_shape=[3])
    LookupTableFindV2(table, i64[2]{1}, f32[3]{0}) => [2,3]
    LookupTableExportV2(table, Tkeys=i64, Tvalues=f32) => [?1] [?2,3]
  )");
}

}  // namespace
}  // namespace graft
