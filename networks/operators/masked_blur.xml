<?xml version='1.0' encoding='utf-8'?>
<net name="masked_blur" version="11">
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
    <layer id="1" name="mask" type="Parameter" version="opset1">
      <data element_type="u8" shape="1,64,64" />
      <output>
        <port id="0" precision="U8">
          <dim>1</dim>
          <dim>64</dim>
          <dim>64</dim>
        </port>
      </output>
    </layer>
    <layer id="2" name="box" type="Const" version="opset1">
      <data element_type="f32" shape="3,1,1,9,9" offset="0" size="972" />
      <output>
        <port id="0" precision="FP32">
          <dim>3</dim>
          <dim>1</dim>
          <dim>1</dim>
          <dim>9</dim>
          <dim>9</dim>
        </port>
      </output>
    </layer>
    <layer id="3" name="zero" type="Const" version="opset1">
      <data element_type="f32" shape="1" offset="972" size="4" />
      <output>
        <port id="0" precision="FP32">
          <dim>1</dim>
        </port>
      </output>
    </layer>
    <layer id="4" name="ones" type="Power" version="opset1">
      <input>
        <port id="0" precision="FP32">
          <dim>1</dim>
          <dim>3</dim>
          <dim>64</dim>
          <dim>64</dim>
        </port>
        <port id="1" precision="FP32">
          <dim>1</dim>
        </port>
      </input>
      <output>
        <port id="2" precision="FP32">
          <dim>1</dim>
          <dim>3</dim>
          <dim>64</dim>
          <dim>64</dim>
        </port>
      </output>
    </layer>
    <layer id="5" name="sum" type="RegionRestrictedConvolution" version="extension">
      <data pads="4,4" />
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
          <dim>9</dim>
          <dim>9</dim>
        </port>
        <port id="2" precision="U8">
          <dim>1</dim>
          <dim>64</dim>
          <dim>64</dim>
        </port>
        <port id="3" precision="U8">
          <dim>1</dim>
          <dim>64</dim>
          <dim>64</dim>
        </port>
      </input>
      <output>
        <port id="4" precision="FP32">
          <dim>1</dim>
          <dim>3</dim>
          <dim>64</dim>
          <dim>64</dim>
        </port>
      </output>
    </layer>
    <layer id="6" name="count" type="RegionRestrictedConvolution" version="extension">
      <data pads="4,4" />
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
          <dim>9</dim>
          <dim>9</dim>
        </port>
        <port id="2" precision="U8">
          <dim>1</dim>
          <dim>64</dim>
          <dim>64</dim>
        </port>
        <port id="3" precision="U8">
          <dim>1</dim>
          <dim>64</dim>
          <dim>64</dim>
        </port>
      </input>
      <output>
        <port id="4" precision="FP32">
          <dim>1</dim>
          <dim>3</dim>
          <dim>64</dim>
          <dim>64</dim>
        </port>
      </output>
    </layer>
    <layer id="7" name="blurred" type="Divide" version="opset1">
      <input>
        <port id="0" precision="FP32">
          <dim>1</dim>
          <dim>3</dim>
          <dim>64</dim>
          <dim>64</dim>
        </port>
        <port id="1" precision="FP32">
          <dim>1</dim>
          <dim>3</dim>
          <dim>64</dim>
          <dim>64</dim>
        </port>
      </input>
      <output>
        <port id="2" precision="FP32">
          <dim>1</dim>
          <dim>3</dim>
          <dim>64</dim>
          <dim>64</dim>
        </port>
      </output>
    </layer>
    <layer id="8" name="result0" type="Result" version="opset1">
      <input>
        <port id="0" precision="FP32">
          <dim>1</dim>
          <dim>3</dim>
          <dim>64</dim>
          <dim>64</dim>
        </port>
      </input>
    </layer>
  </layers>
  <edges>
    <edge from-layer="0" from-port="0" to-layer="4" to-port="0" />
    <edge from-layer="3" from-port="0" to-layer="4" to-port="1" />
    <edge from-layer="0" from-port="0" to-layer="5" to-port="0" />
    <edge from-layer="2" from-port="0" to-layer="5" to-port="1" />
    <edge from-layer="1" from-port="0" to-layer="5" to-port="2" />
    <edge from-layer="1" from-port="0" to-layer="5" to-port="3" />
    <edge from-layer="4" from-port="2" to-layer="6" to-port="0" />
    <edge from-layer="2" from-port="0" to-layer="6" to-port="1" />
    <edge from-layer="1" from-port="0" to-layer="6" to-port="2" />
    <edge from-layer="1" from-port="0" to-layer="6" to-port="3" />
    <edge from-layer="5" from-port="4" to-layer="7" to-port="0" />
    <edge from-layer="6" from-port="4" to-layer="7" to-port="1" />
    <edge from-layer="7" from-port="2" to-layer="8" to-port="0" />
  </edges>
</net>