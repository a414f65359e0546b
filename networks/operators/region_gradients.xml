<?xml version='1.0' encoding='utf-8'?>
<net name="region_gradients" version="11">
  <layers>
    <layer id="0" name="x" type="Parameter" version="opset1">
      <data element_type="f32" shape="1,2,8,8" />
      <output>
        <port id="0" precision="FP32">
          <dim>1</dim>
          <dim>2</dim>
          <dim>8</dim>
          <dim>8</dim>
        </port>
      </output>
    </layer>
    <layer id="1" name="w" type="Parameter" version="opset1">
      <data element_type="f32" shape="4,2,3,3" />
      <output>
        <port id="0" precision="FP32">
          <dim>4</dim>
          <dim>2</dim>
          <dim>3</dim>
          <dim>3</dim>
        </port>
      </output>
    </layer>
    <layer id="2" name="dy" type="Parameter" version="opset1">
      <data element_type="f32" shape="1,4,6,6" />
      <output>
        <port id="0" precision="FP32">
          <dim>1</dim>
          <dim>4</dim>
          <dim>6</dim>
          <dim>6</dim>
        </port>
      </output>
    </layer>
    <layer id="3" name="rin" type="Parameter" version="opset1">
      <data element_type="i32" shape="1,8,8" />
      <output>
        <port id="0" precision="I32">
          <dim>1</dim>
          <dim>8</dim>
          <dim>8</dim>
        </port>
      </output>
    </layer>
    <layer id="4" name="rout" type="Parameter" version="opset1">
      <data element_type="i32" shape="1,6,6" />
      <output>
        <port id="0" precision="I32">
          <dim>1</dim>
          <dim>6</dim>
          <dim>6</dim>
        </port>
      </output>
    </layer>
    <layer id="5" name="dx" type="RegionRestrictedConvolutionBackwardData" version="extension">
      <input>
        <port id="0" precision="FP32">
          <dim>4</dim>
          <dim>2</dim>
          <dim>3</dim>
          <dim>3</dim>
        </port>
        <port id="1" precision="FP32">
          <dim>1</dim>
          <dim>4</dim>
          <dim>6</dim>
          <dim>6</dim>
        </port>
        <port id="2" precision="I32">
          <dim>1</dim>
          <dim>8</dim>
          <dim>8</dim>
        </port>
        <port id="3" precision="I32">
          <dim>1</dim>
          <dim>6</dim>
          <dim>6</dim>
        </port>
      </input>
      <output>
        <port id="4" precision="FP32">
          <dim>1</dim>
          <dim>2</dim>
          <dim>8</dim>
          <dim>8</dim>
        </port>
      </output>
    </layer>
    <layer id="6" name="dw" type="RegionRestrictedConvolutionBackwardFilter" version="extension">
      <data filter_shape="4,2,3,3" />
      <input>
        <port id="0" precision="FP32">
          <dim>1</dim>
          <dim>2</dim>
          <dim>8</dim>
          <dim>8</dim>
        </port>
        <port id="1" precision="FP32">
          <dim>1</dim>
          <dim>4</dim>
          <dim>6</dim>
          <dim>6</dim>
        </port>
        <port id="2" precision="I32">
          <dim>1</dim>
          <dim>8</dim>
          <dim>8</dim>
        </port>
        <port id="3" precision="I32">
          <dim>1</dim>
          <dim>6</dim>
          <dim>6</dim>
        </port>
      </input>
      <output>
        <port id="4" precision="FP32">
          <dim>4</dim>
          <dim>2</dim>
          <dim>3</dim>
          <dim>3</dim>
        </port>
      </output>
    </layer>
    <layer id="7" name="result0" type="Result" version="opset1">
      <input>
        <port id="0" precision="FP32">
          <dim>1</dim>
          <dim>2</dim>
          <dim>8</dim>
          <dim>8</dim>
        </port>
      </input>
    </layer>
    <layer id="8" name="result1" type="Result" version="opset1">
      <input>
        <port id="0" precision="FP32">
          <dim>4</dim>
          <dim>2</dim>
          <dim>3</dim>
          <dim>3</dim>
        </port>
      </input>
    </layer>
  </layers>
  <edges>
    <edge from-layer="1" from-port="0" to-layer="5" to-port="0" />
    <edge from-layer="2" from-port="0" to-layer="5" to-port="1" />
    <edge from-layer="3" from-port="0" to-layer="5" to-port="2" />
    <edge from-layer="4" from-port="0" to-layer="5" to-port="3" />
    <edge from-layer="0" from-port="0" to-layer="6" to-port="0" />
    <edge from-layer="2" from-port="0" to-layer="6" to-port="1" />
    <edge from-layer="3" from-port="0" to-layer="6" to-port="2" />
    <edge from-layer="4" from-port="0" to-layer="6" to-port="3" />
    <edge from-layer="5" from-port="4" to-layer="7" to-port="0" />
    <edge from-layer="6" from-port="4" to-layer="8" to-port="0" />
  </edges>
</net>