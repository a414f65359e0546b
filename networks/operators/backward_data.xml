<?xml version='1.0' encoding='utf-8'?>
<net name="backward_data" version="11">
  <layers>
    <layer id="0" name="picture" type="Parameter" version="opset1">
      <data element_type="f32" shape="1,3,64,64" />
      <output>
        <port id="0" precision="FP32">
          <dim>1</dim>
          <dim>3</dim>
          <dim>64</dim>
          <dim>64</dim>
        </port>
      </output>
    </layer>
    <layer id="1" name="tent" type="Const" version="opset1">
      <data element_type="f32" shape="3,1,1,4,4" offset="0" size="192" />
      <output>
        <port id="0" precision="FP32">
          <dim>3</dim>
          <dim>1</dim>
          <dim>1</dim>
          <dim>4</dim>
          <dim>4</dim>
        </port>
      </output>
    </layer>
    <layer id="2" name="doubled" type="GroupConvolutionBackpropData" version="opset1">
      <data strides="2,2" dilations="1,1" pads_begin="1,1" pads_end="1,1" />
      <input>
        <port id="0" precision="FP32">
          <dim>1</dim>
          <dim>3</dim>
          <dim>64</dim>
          <dim>64</dim>
        </port>
        <port id="1" precision="FP32">
          <dim>3</dim>
          <dim>1</dim>
          <dim>1</dim>
          <dim>4</dim>
          <dim>4</dim>
        </port>
      </input>
      <output>
        <port id="2" precision="FP32">
          <dim>1</dim>
          <dim>3</dim>
          <dim>128</dim>
          <dim>128</dim>
        </port>
      </output>
    </layer>
    <layer id="3" name="result0" type="Result" version="opset1">
      <input>
        <port id="0" precision="FP32">
          <dim>1</dim>
          <dim>3</dim>
          <dim>128</dim>
          <dim>128</dim>
        </port>
      </input>
    </layer>
  </layers>
  <edges>
    <edge from-layer="0" from-port="0" to-layer="2" to-port="0" />
    <edge from-layer="1" from-port="0" to-layer="2" to-port="1" />
    <edge from-layer="2" from-port="2" to-layer="3" to-port="0" />
  </edges>
</net>